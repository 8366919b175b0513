#!/bin/sh
# Usage: figures.sh SCENE SUBJECT SHALE
# The report in each of its formats, from a running process and from its core.
set -eu

subject=$2 shale=$3
# shellcheck source=driving.sh
. "$(dirname "$0")/driving.sh"

scrape() {
    "$shale" stats --prometheus "$@" >metrics.txt
    promtool check metrics <metrics.txt >promtool.txt 2>&1 || fail "promtool objects"
    same "$(sed -e '/^#/d' -e 's/ [0-9]*$//' metrics.txt | sort | uniq -d)" ""
}

dump() {
    gcore -o dump "$process" >gcore.txt 2>&1 || fail "gcore wrote no core"
    mv "dump.$process" core
}

start_with_history() {
    start env SHALE_LIMIT=100M SHALE_HUGE_PAGES=never "$subject"
    order fill
    order refuse
    order refuse
    "$shale" stats --json "$process" >running.txt
}

# The core $1 gives the figures that the process did, but for those that only the kernel knows.
agrees() {
    "$shale" stats --json --core "$1" >core.txt
    same "$(cat core.txt)" \
        "$(jq -c '(.resident_bytes, .resident_file_bytes, .huge_page_bytes) = 0' running.txt)"
}

# Tries the file `spoilt` in bounded time and memory, and leaves the status.
try_spoilt() {
    status=0
    prlimit --as=$((256 * mib)) timeout 20 "$shale" stats --core spoilt >report.txt 2>message.txt ||
        status=$?
}

# Copies the core, with $2 bytes of $3 at offset $1.
spoil() {
    cp core spoilt
    head -c "$2" /dev/zero | tr '\0' "$3" |
        dd of=spoilt bs=4096 seek="$1" oflag=seek_bytes conv=notrunc status=none
}

case $1 in
formats)
    start_with_history
    json_has '.refusals == 2 and .huge_page_bytes == 0 and .settings.SHALE_LIMIT == "104857600" and
        .settings.SHALE_HUGE_PAGES == "never" and .settings.SHALE_RETAIN == "auto"' running.txt
    "$shale" stats "$process" >report.txt
    has '^  refusals +2$' report.txt
    has '^  settings +SHALE_LIMIT=100M SHALE_HUGE_PAGES=never$' report.txt
    scrape "$process"
    labels="program=\"servant_shared\",process=\"$process\""
    jq -r --arg labels "$labels" '
        (del(.process) | to_entries[] | select(.value | numbers) |
            "shale_\(.key){\($labels)} \(.value)"),
        (.classes[] | .block_size as $size | del(.block_size) | to_entries[] |
            "shale_\(.key){\($labels),block_size=\"\($size)\"} \(.value)"),
        (.settings | to_entries[] |
            "shale_settings{\($labels),name=\"\(.key)\",value=\"\(.value)\"} 1")
        ' running.txt | sort >wanted.txt
    same "$(grep -v -e '^#' -e '^shale_info' metrics.txt | sort)" "$(cat wanted.txt)"
    # The report has every setting that the library has.
    SHALE_NONE=1 "$subject" </dev/null 2>message.txt
    same "$(sed 's/.*there are //' message.txt)" "$(jq -r '.settings | keys_unsorted | join(" ")' running.txt)"
    stop
    ;;
huge)
    start env SHALE_HUGE_PAGES=always SHALE_STATS=json "$subject"
    order fill
    huge=$(awk '/^AnonHugePages/ { kib += $2 } END { print kib * 1024 }' "/proc/$process/smaps")
    [ "$huge" -gt 0 ] || exit 77
    "$shale" stats --json "$process" >json.txt
    json_has ".huge_page_bytes == $huge" json.txt
    "$shale" stats "$process" >report.txt
    has '^    huge +[0-9.]+ MiB' report.txt
    stop
    json_has ".huge_page_bytes == $huge" errors.txt
    ;;
names)
    # Each line has a name and its label, as printf reads them.
    while read -r name label <&5; do
        ln -s "$subject" "$(printf %b "$name")"
        start "./$(printf %b "$name")"
        scrape "$process"
        grep -Fq "shale_threads{program=\"$(printf %b "$label")\",process=" metrics.txt ||
            fail "$name is not $label"
        "$shale" stats --json "$process" | jq -e .program >/dev/null
        stop
    done 5<<'END'
a"}1\nup{b="\\ a\\"}1\\nup{b=\\"\\\\
données données
ééééééééé ééééééé?
\0377\033[2J\0355\0240\0200 ??[2J???
END
    ;;
core)
    start_with_history
    dump
    stop
    agrees core
    "$shale" stats --core core >report.txt
    has "^shale: heap of servant_[a-z]+ \\(process $process," report.txt
    scrape --core core
    ;;
crash)
    grep -qx core /proc/sys/kernel/core_pattern || exit 77
    start_with_history
    prlimit --pid "$process" --core=unlimited || exit 77
    stop ABRT
    mv core "core.$process" 2>/dev/null || true
    agrees "core.$process"
    head -c $((32 * mib)) "core.$process" >spoilt
    refused 'is cut short: it has 33554432 bytes' "$shale" stats --core spoilt
    ;;
damage)
    start "$subject"
    order spin
    dump
    stop
    size=$(wc -c <core)
    for length in 0 3 40 100 5000 $((size / 2)) $((size - 1)); do
        head -c "$length" core >spoilt
        refused "spoilt is cut short: it has $length bytes" "$shale" stats --core spoilt
    done
    # The place, size and count of the segments' headers, and the first one's type and place.
    for offset in 38 54 56 64 78; do
        spoil "$offset" 2 '\376'
        refused 'spoilt is damaged' "$shale" stats --core spoilt
    done
    gzip -1 <core >spoilt
    refused 'not a core file, or is compressed' "$shale" stats --core spoilt
    refused 'not a core file, but a program' "$shale" stats --core "$subject"
    refused 'cannot read absent: No such file' "$shale" stats --core absent
    mkfifo pipe
    for file in pipe . /dev/zero; do
        refused 'not a regular file' "$shale" stats --core $file
    done
    # Whatever is overwritten, there is a report or a reason.
    reasons=0
    for part in $(seq 0 63); do
        spoil $((4096 + part * (size / 64))) $((size / 64)) '\177'
        try_spoilt
        case $status in
        0) has '^shale: heap of' report.txt ;;
        1) has '^shale: spoilt (is damaged|has no trace)' message.txt && reasons=$((reasons + 1)) ;;
        *) fail "part $part gave status $status" ;;
        esac
    done
    [ "$reasons" -gt 0 ] || fail "no damage was noticed"
    ;;
forgeries)
    while read -r forgery reason <&5; do
        start "$subject" "$forgery"
        dump
        stop
        mv core spoilt
        try_spoilt
        same "$status" 1
        has "^shale: spoilt .*$reason" message.txt
    done 5<<'END'
none has no trace of Shale
version another version of Shale \(9\.8\.7\)
dangling is damaged
1 is damaged
END
    ;;
*) fail "there is no scene $1" ;;
esac
