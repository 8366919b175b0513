# shellcheck shell=sh disable=SC2034
# For the scripts that keep a subject running, and give it orders.

# shellcheck source=checks.sh
. "$(dirname "$0")/checks.sh"

# Sends the subject an order, and waits until it has been carried out.
order() {
    echo "$1" >&3
    read -r process <&4
}

start() {
    mkfifo orders answers
    "$@" <orders >answers 2>errors.txt &
    started=$!
    exec 3>orders 4<answers
    rm orders answers
    order ""
}

# Ends the subject by closing its input, or with signal $1.
stop() {
    [ $# -eq 0 ] || kill "-$1" "$started"
    exec 3>&- 4<&-
    wait "$started" || [ $# -ne 0 ]
    started=
}

# The command that follows $1 fails with a message that matches it.
refused() {
    pattern=$1 status=0
    shift
    "$@" >output.txt 2>message.txt || status=$?
    same "$status $(cat output.txt)" "1 "
    has "^shale: .*$pattern" message.txt
}

# Runs the command until it succeeds, for up to 30 seconds.
await() {
    for _ in $(seq 300); do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.1
    done
    fail "this never succeeded: $*"
}

# Where only a parent may read a process's memory, the command is no parent.
if [ "$(id -u)" -ne 0 ] && grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope; then exit 77; fi
