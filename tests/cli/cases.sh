#!/bin/sh
# Usage: cases.sh CASE BUILD_FOLDER FIXTURE_FOLDER CMAKE
# Drives the shale command as a user would, in an empty folder.
# shellcheck disable=SC2016 # Quoted variables are for the inner shell.
set -eu
build=$2 fixtures=$3 cmake=$4
shale=$build/shale subject=$fixtures/cli_subject
manual=$(cd "$(dirname "$0")/../../src/cli" && pwd)/shale.1
export LC_ALL=C
unset LD_PRELOAD
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"
exec </dev/null

fail() {
    echo "FAILED: $*" >&2
    tail -n 30 out err >&2
    exit 1
}

# expect STATUS COMMAND...: leaves the output in the files out and err.
expect() {
    wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [ "$status" -eq "$wanted" ] || fail "status $status, not $wanted: $*"
}

has() { grep -Eq -e "$2" "$1" || fail "$1 lacks: $2"; }
is() { [ "$(cat "$1")" = "$2" ] || fail "$1 is not: $2"; }

script() {
    printf '%s\n' "$2" >"$1"
    chmod +x "$1"
}

case_help_and_version() {
    expect 0 "$shale" --version
    has out '^shale [0-9]+\.[0-9]+\.[0-9]+$'
    for words in --help -h 'run --help' 'compare --help' 'stats --help' 'profile -h' 'trim -h' 'set -h'; do
        # shellcheck disable=SC2086
        expect 0 "$shale" $words
        has out '^Usage: shale run'
        is err ''
    done
    grep -Eo -e '--[a-z]+' out | while read -r option; do
        sed 's/\\-/-/g' "$manual" | grep -q -e "$option" || fail "the man page lacks $option"
    done
    expect 125 sh -c '"$0" --help >/dev/full' "$shale"
    has err 'cannot write'
}

case_bad_usage() {
    while IFS='|' read -r words message; do
        # shellcheck disable=SC2086
        expect 2 "$shale" $words
        has err "$message"
        is out ''
    done <<END
|^Usage
walk|not 'walk'
run|needs a command
run --stats --|needs a command
compare|needs a command
run --fast -- true|no option '--fast'
run -x true|no option '-x'
run --with x -- true|no option '--with'
run --limit|'--limit' needs a value
run --profile -- true|'--profile' needs a value
run --profile= -- true|needs a value
run --limit lots -- true|size.*'lots'
run --limit -5M -- true|size.*'-5M'
run --limit 99999999999T -- true|size
run --limit 150% -- true|size.*'150%'
stats|needs the id of one process
stats 1 2|needs the id of one process
stats redis|id of one process.*not 'redis'
stats 0|not '0'
stats 1 --fast|no option '--fast'
stats -json 1|no option '-json'
profile 1 - -peak|no option '-peak'
profile 1|and a file
profile --start|id of one process and nothing else
profile --start --stop 4194305|nothing else
profile --stop 4194305 heap|nothing else
stats --json --prometheus 1|not both
stats --core|'--core' needs a value
stats --core core 1|or else --core FILE
stats --core core --watch|does not go with --core
trim|id of one process
trim 4194305 2|id of one process
set 4194305|and a setting
set 4194305 SHALE_LIMIT 1G|one NAME=VALUE
set 4194305 SHALE_LIMIT=1G SHALE_RETAIN=2M|one NAME=VALUE
set 4194305 SHALE_LIMT=1G|no such setting as SHALE_LIMT; these can be set: SHALE_LIMIT
set 4194305 SHALE_LIMIT=1,5G|SHALE_LIMIT=1,5G: expected a size
set 4194305 SHALE_LIMIT=512|expected a size of 1M or more
set 4194305 SHALE_HARDEN=1|only when a process starts
set 4194305 SHALE_PROFILE=heap|use shale profile --start
compare --settings RETAIN=2M -- true|--settings needs a list
compare --settings SHALE_HARDEN -- true|--settings needs a list
compare --settings SHALE_RETAIN=lots -- true|SHALE_RETAIN=lots: expected
compare --settings SHALE_HARDEN=1,SHALE_RETIAN=1M -- true|SHALE_RETIAN=1M: no such setting
compare --runs 0 -- true|from 1 to 1000
compare --runs 3x -- true|not '3x'
compare --with ./absent.so -- true|absent.so: No such file
END
}

case_commands_that_cannot_run() {
    touch unmarked
    script orphan '#!/absent/interpreter'
    for action in run compare; do
        expect 127 "$shale" $action -- absent-command
        has err '^shale: absent-command: command not found'
        expect 127 "$shale" $action -- ./orphan
        has err 'interpreter or loader is missing'
        expect 126 "$shale" $action -- ./unmarked
        has err 'Permission denied'
        expect 126 "$shale" $action -- "$work"
    done
}

case_run_preloads() {
    expect 0 "$subject"
    is out libc.so.6
    expect 0 "$shale" run -- "$subject"
    is out shale
    is err ''
    expect 0 "$shale" run sh -c 'cd / && "$0"' "$subject"
    is out shale
    script bare "$subject"
    expect 0 "$shale" run -- ./bare
    is out shale
}

case_run_keeps_an_existing_preload() {
    expect 0 env LD_PRELOAD="$fixtures/libcli_rival.so" "$shale" run -- \
        sh -c '"$0" && cat /proc/self/maps' "$subject"
    has out '^shale$'
    has out 'libcli_rival'
}

case_run_passes_everything_through() {
    expect 0 "$shale" run -- printf '[%s]' '' 'a  b' --stats -- '*'
    is out '[][a  b][--stats][--][*]'
    expect 0 "$shale" run echo -h --stats
    is out '-h --stats'
    echo input | expect 0 "$shale" run -- cat
    is out input
    expect 42 "$shale" run -- sh -c 'exit 42'
    expect 143 "$shale" run -- sh -c 'kill -TERM $$'
    expect 0 sh -c 'echo $$; exec "$0" run -- sh -c "echo \$\$"' "$shale"
    [ "$(uniq out | wc -l)" -eq 1 ] || fail "the program is not the process that was started"
    expect 0 sh -c 'trap "" HUP; "$0" run -- sh -c "kill -HUP \$\$"' "$shale"
}

case_run_sets_the_settings() {
    expect 0 "$shale" run --stats --harden --guard --profile heap --limit '1.5 GiB' -- env
    for setting in STATS=1 HARDEN=1 GUARD=1 "PROFILE=$work/heap" 'LIMIT=1.5 GiB'; do
        has out "^SHALE_$setting\$"
    done
    expect 0 "$shale" run -- env
    ! grep -q '^SHALE_' out || fail "a setting was made unasked"
}

case_run_says_when_the_limit_first_refuses() {
    expect 0 "$shale" run --limit=32M -- "$subject" 64
    is out refused
    has err '^shale: SHALE_LIMIT refused a request for 67108865 bytes: .* limit is 32768 KiB$'
    [ "$(wc -l <err)" -eq 1 ] || fail "the second refusal was announced too"
    expect 0 env SHALE_LIMIT=32M "$shale" run -- "$subject" 64
    is out refused
    has err '^shale: SHALE_LIMIT refused a request'
    for limit in 256M max 100%; do
        expect 0 "$shale" run --limit=$limit -- "$subject" 64
        is out shale
        is err ''
    done
}

case_warns_of_static_programs() {
    expect 0 "$shale" run -- "$fixtures/cli_static"
    has err '^shale: warning: .*cli_static is statically linked'
    expect 0 env PATH="/absent::$fixtures:$PATH" "$shale" compare --runs 1 -- cli_static
    has err 'statically linked'
    cp "$fixtures/cli_static" static
    script wrapped "#! $work/static -x"
    expect 0 "$shale" run -- ./wrapped
    has err 'interpreter .*static is statically linked'
    loader=$(ldd "$subject" | awk '$1 ~ /^\/.*\/ld-/ { print $1 }')
    expect 0 "$shale" run -- "$loader" "$subject"
    is out shale
    is err ''
}

case_warns_of_another_architecture() {
    cp "$subject" foreign
    printf '\113\000' | dd of=foreign bs=1 seek=18 conv=notrunc 2>err # The machine is now a VAX.
    expect 126 "$shale" run -- ./foreign
    has err 'warning: ./foreign is built for another architecture'
    has err 'Exec format error'
}

# The warning must appear exactly when the kernel does keep Shale out.
case_warns_of_set_uid_programs() {
    [ "$(id -u)" -eq 0 ] || exit 77
    for kind in u g; do
        for owner in 0 65534; do
            cp "$subject" privileged
            chown $owner:$owner privileged
            chmod $kind+s privileged
            expect 0 "$shale" run -- ./privileged
            if [ "$(cat out)" = shale ]; then is err ''; else has err "is set-${kind}id"; fi
        done
    done
}

case_works_from_a_moved_prefix() {
    for folder in "$build" "$build/src/cli"; do
        expect 0 "$cmake" -DCMAKE_INSTALL_PREFIX="$work/first" -DCMAKE_INSTALL_LOCAL_ONLY=ON \
            -P "$folder/cmake_install.cmake"
    done
    cmp "$manual" first/share/man/man1/shale.1
    mv first second
    ln -s second/bin/shale link
    expect 0 ./link run -- cat /proc/self/maps
    has out "$work/second/.*libshale"
    mv second 'with space'
    expect 0 'with space/bin/shale' run -- "$subject"
    is out shale
    expect 0 'with space/bin/shale' compare --runs 1 -- true
    mv 'with space' with:colon
    expect 125 with:colon/bin/shale run -- true
    has err 'cannot preload .*colon'
    cp "$shale" alone
    expect 125 ./alone run -- true
    has err 'cannot find libshale'
}

case_compare_takes_turns() {
    expect 0 "$shale" compare --runs 2 --with "$fixtures/libcli_rival.so" -- \
        sh -c 'echo noise; echo noise >&2; "$0" >>log' "$subject"
    is log "$(printf '%s\n' libc.so.6 shale libc.so.6 shale libcli_rival.so shale libcli_rival.so \
        libc.so.6)"
    for name in system Shale libcli_rival.so; do
        has out "^$name( +[0-9.]+ (s|ms|MiB) ± *[0-9.]+%){3}\$"
    done
    has out '^Shale against libcli_rival.so'
    [ "$(grep -c 'within the noise' out)" -eq 6 ] || fail "two runs were enough for a verdict"
    ! grep -q '^noise' out err || fail "the command's output was shown"
    has err 'warming up'
}

case_compare_measures() {
    expect 0 "$shale" compare --runs 4 -- "$subject" 32
    has out '^  peak RSS +[0-9.]+% less$'
    awk '$1 == "system" { gsub(/± */, ""); wall = $3 == "s" ? $2 * 1000 : $2
                          cpu = $6 == "s" ? $5 * 1000 : $5
                          good = cpu > 0 && wall >= cpu + 300 && $8 >= 32 && $8 < 48 }
         END { exit !good }' out || fail "32 MiB and a sleep of 320 ms were not measured"
}

case_compare_withholds_an_empty_verdict() {
    mkdir scratch
    export TMPDIR="$work/scratch"
    for program in "$fixtures/cli_static" true; do
        expect 0 "$shale" compare --runs 1 -- "$program"
        has out '^No verdict: Shale served no allocation'
        ! grep -q against out || fail "there is a verdict"
    done
    expect 0 "$shale" compare --runs 1 -- sh -c '"$0"; true' "$fixtures/cli_filler"
    has out '^No verdict: Shale served almost no allocation'
    expect 0 "$shale" compare --runs 1 -- sh -c 'exec "$0" 2>/dev/null' "$subject"
    has out '^Shale against the system allocator'
    rmdir scratch
}

case_compare_tries_settings() {
    expect 0 "$shale" compare --runs 1 --settings ' SHALE_RETAIN=1.5 MiB, SHALE_HARDEN=1 ' \
        --settings SHALE_RETAIN=8M -- sh -c 'echo "$("$0") $SHALE_RETAIN/$SHALE_HARDEN" >>log' "$subject"
    tail -n 4 log >round
    is round "$(printf '%s\n' 'libc.so.6 /' 'shale /' 'shale 1.5 MiB/1' 'shale 8M/')"
    has out '^SHALE_RETAIN=8M against Shale:'
    has out '^SHALE_RETAIN=8M against .*SHALE_HARDEN=1'
}

case_compare_replays_input() {
    echo line >input
    expect 0 "$shale" compare --runs 2 -- grep -q line <input
    echo line | expect 1 "$shale" compare -- grep -q line
    has err 'pipe cannot be read twice'
}

case_compare_reports_failures() {
    expect 1 "$shale" compare -- sh -c 'echo the reason >&2; exit 3'
    has err '^the reason$'
    has err 'on system, the command exited with status 3'
    expect 1 "$shale" compare -- sh -c '[ "$("$0")" != shale ] || kill -KILL $$' "$subject"
    has err 'on Shale, the command was ended by signal 9'
    is out ''
}

case_compare_proves_each_allocator() {
    echo text >text.so
    for library in "$fixtures/libcli_bystander.so" text.so libabsent.so; do
        expect 125 "$shale" compare --with "$library" -- true
        has err "preloading .*${library##*/} does not replace malloc"
    done
    expect 0 env LD_LIBRARY_PATH="$fixtures" "$shale" compare --runs 1 --with libcli_rival.so -- true
    expect 0 env LD_PRELOAD="$fixtures/libcli_rival.so" "$shale" compare --runs 1 -- true
    has err 'stands in for the system allocator'
}

"case_$1"
