#!/bin/sh
# Usage: requests.sh SCENE SUBJECT SHALE
# Makes requests of a running process with the shale command.
set -eu

subject=$(command -v "$2") shale=$3
# shellcheck source=driving.sh
. "$(dirname "$0")/driving.sh"

figure() {
    "$shale" stats --json "$process" | jq -r ".$1"
}

# Runs shale with these arguments, while the subject makes a call now and then.
ask() {
    rm -f status
    { "$shale" "$@" >reply.txt 2>&1 3>&- && echo 0 || echo $?; } >status &
    until [ -s status ]; do
        order call
        sleep 0.01
    done
    wait $!
}

# The same, of a subject that makes none.
leave() {
    "$shale" "$@" >reply.txt
    has "^process $process is silent: the request stands" reply.txt
}

threads() {
    [ "$(awk '/^Threads/ { print $2 }' "/proc/$process/status")" -eq "$1" ]
}

is_lean() {
    [ "$(figure footprint_bytes)" -lt $((8 * mib)) ]
}

case $1 in
trim)
    for harden in 0 1; do
        start env SHALE_RETAIN=1G SHALE_HARDEN=$harden "$subject"
        order fill
        order empty
        resident=$(figure resident_bytes)
        ask trim "$process"
        has "^process $process gave back [67][0-9]\\.[0-9] MiB\$" reply.txt
        [ "$(figure resident_bytes)" -lt $((resident - 60 * mib)) ] || fail "the memory is still there"
        threads 1 || fail "a thread was started"
        order loop
        ask set "$process" SHALE_RETAIN=2M
        is_lean || fail "the new setting was not followed"
        stop
    done
    ;;
typing)
    start "$subject"
    order busy
    typed() {
        expected=$1
        shift
        "$shale" set "$process" "$@" >reply.txt
        same "$(cat reply.txt)" "process $process now has $expected"
    }
    typed SHALE_LIMIT=512M SHALE_LIMIT=512M
    typed SHALE_LIMIT=1536M SHALE_LIMIT = 1.5 GiB
    typed SHALE_LIMIT=100M 'shale_limit="100 mb"'
    typed SHALE_LIMIT=200M "'SHALE_LIMIT=200M'"
    typed SHALE_LIMIT=300M "$(printf ' SHALE_LIMIT\t=300m\r')"
    same "$(figure limit_bytes)" $((300 * mib))
    typed SHALE_LIMIT=none SHALE_LIMIT=
    typed SHALE_HUGE_PAGES=never huge-pages=Off
    typed SHALE_RETAIN=0 retain=0
    typed SHALE_RETAIN=auto retain=AUTO
    "$shale" set "$process" limit=50 % >reply.txt
    [ "$(figure limit_bytes)" -gt 0 ] || fail "the percentage was not taken"
    typed SHALE_STATS=json stats=json
    stop
    json_has '.settings.SHALE_HUGE_PAGES == "never"' errors.txt
    ;;
silent)
    start "$subject"
    order spin
    leave set "$process" SHALE_LIMIT=100M
    leave set "$process" SHALE_LIMIT=150M
    for _ in 3 4 5 6 7 8; do
        timeout 0.5 "$shale" trim "$process" || true
    done
    refused 'no room for another request' "$shale" trim "$process"
    same "$(figure limit_bytes)" 0
    order call
    same "$(figure limit_bytes)" $((150 * mib))
    ask trim "$process"
    has 'gave back' reply.txt
    stop
    ;;
crowd)
    start "$subject"
    order busy
    commands=
    for size in $(seq 101 124); do
        "$shale" set "$process" "SHALE_RETAIN=${size}M" >"set$size" 2>&1 3>&- &
        commands="$commands $!"
        "$shale" trim "$process" >"trim$size" 2>&1 3>&- &
        commands="$commands $!"
    done
    for command in $commands; do wait "$command"; done
    for size in $(seq 101 124); do
        same "$(cat "set$size")" "process $process now has SHALE_RETAIN=${size}M"
        has 'gave back' "trim$size"
    done
    stop
    ;;
killed)
    # The command dies with its request written, but not posted.
    start "$subject"
    strace -o trace.txt -e trace=pwrite64 -e inject=pwrite64:error=EIO:signal=KILL:when=2 \
        "$shale" set "$process" SHALE_LIMIT=100M || true
    has 'SHALE_LIMIT.* = [1-9]' trace.txt
    has 'killed by SIGKILL' trace.txt
    order spin
    ask set "$process" SHALE_RETAIN=4M
    has 'now has SHALE_RETAIN=4M' reply.txt
    same "$(figure limit_bytes)" 0
    stop
    ;;
fork)
    start "$subject"
    leave set "$process" SHALE_LIMIT=100M
    order fork
    order refuse
    stop
    ;;
sandbox)
    start "$subject"
    order fill
    order sandbox
    for request in "trim $process" "set $process SHALE_LIMIT=1G" "set $process SHALE_RETAIN=0" \
        "set $process SHALE_HUGE_PAGES=never" "profile --start $process" "profile --stop $process"; do
        # shellcheck disable=SC2086
        ask $request
        has 'gave back|now has|profiling' reply.txt
        order empty
        order fill
    done
    stop KILL
    ;;
purger)
    start "$subject"
    if ! grep -q 'libc\.so' "/proc/$process/maps"; then
        ask set "$process" SHALE_BACKGROUND_PURGE=1
        has 'refuses .*static program' reply.txt
        same "$(cat status) $(figure settings.SHALE_BACKGROUND_PURGE)" "1 0"
        stop
        exit
    fi
    leave set "$process" SHALE_BACKGROUND_PURGE=1
    order locked
    same "$(figure settings.SHALE_BACKGROUND_PURGE)" 1
    threads 1 || fail "the purger was started under the loader's lock"
    order loop
    threads 2 || fail "the purger was not started"
    await is_lean
    order loop
    ask set "$process" SHALE_BACKGROUND_PURGE=0
    await threads 1
    order loop
    threads 1 || fail "the purger came back"
    stop
    ;;
privileged)
    [ "$(id -u)" -eq 0 ] || exit 77
    # The kernel treats an exec with differing real and effective users as it does a set-uid file.
    start setpriv --ruid 65534 "$subject"
    ask set "$process" SHALE_LIMIT=100M
    has 'is set-uid .* takes no requests' reply.txt
    same "$(cat status) $(figure limit_bytes)" "1 0"
    stop
    start "$subject"
    chmod 755 .
    cp "$shale" shale
    refused 'no permission to write' setpriv --reuid 65534 ./shale trim "$process"
    stop
    ;;
hunt)
    redis() { redis-cli -s socket "$@"; }
    push() { redis-benchmark -s socket -t lpush -d 1000 -n "$1" -P 50 -c 4 -q >bench.txt; }
    request() { "$shale" "$@" >reply.txt && redis ping >/dev/null; }
    "$shale" run -- "$subject" --port 0 --unixsocket socket --save '' >log.txt 2>errors.txt &
    started=$! process=$!
    await redis ping
    same "$("$shale" stats --json "$process" | jq -c '[.settings[]] - ["0", "auto", "none", "off"]')" '[]'
    push 30000
    before=$(figure live_bytes)
    request profile --start "$process"
    await sh -c "'$shale' stats $process | grep SHALE_PROFILE=on"
    push 100000
    grown=$(($(figure live_bytes) - before))
    [ "$grown" -ge 100000000 ] || fail "the heap grew by $grown"
    "$shale" profile "$process" leak 2>message.txt
    has 'covers only what was allocated while profiling was on$' message.txt
    google-pprof --text --cum --show_bytes "$subject" leak >top.txt 2>pprof.txt
    holds pushGenericCommand $((100000 * 1000)) cumulative

    request profile --stop "$process"
    await sh -c "'$shale' stats $process | grep 'the defaults'"
    push 30000
    "$shale" profile "$process" leak 2>message.txt
    has 'it is now off$' message.txt
    google-pprof --text --cum --show_bytes "$subject" leak >top.txt 2>pprof.txt
    holds pushGenericCommand $((100000 * 1000)) cumulative

    # The memory is kept at first, so that it is the trim that gives it back.
    request set "$process" SHALE_RETAIN=1G
    await sh -c "'$shale' stats $process | grep SHALE_RETAIN=1024M"
    same "$(redis del mylist)" 1
    resident=$(figure resident_bytes)
    [ "$resident" -gt "$grown" ] || fail "only $resident bytes were kept"
    request trim "$process"
    await is_lean
    [ "$(figure resident_bytes)" -lt $((resident - grown)) ] || fail "the memory is still there"
    same "$(redis info server | tr -d '\r' | sed -n 's/^process_id://p')" "$process"
    stop KILL
    ;;
*) fail "there is no scene $1" ;;
esac
