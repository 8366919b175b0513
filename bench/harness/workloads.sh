# shellcheck shell=sh disable=SC2154
# Sourced by bench/run: what each workload is, what it needs, and how it is measured.

googletest=/usr/src/googletest
link_sources="googletest/src/gtest-all googlemock/src/gmock-all googlemock/src/gmock_main
    googletest/test/googletest-port-test googletest/test/googletest-filepath-test
    googlemock/test/gmock-cardinalities_test googlemock/test/gmock-nice-strict_test"

# A line for each workload: group, name, unit, Shale's bound, description.
print_catalogue() {
    tr '|' '\t' <<END
link|link-1|CPU s|-|lld, 1 job
link|link-2|wall s|-|lld, 2 jobs
link|link-16|wall s|-|lld, 16 jobs
real|clang|CPU s|-|clang compiles C++
real|python|CPU s|-|python3 parses its library
real|sqlite|CPU s|-|sqlite3, in memory
real|redis|CPU s|-|Redis server, mixed commands
startup|startup|wall ms|-|Start, allocate once, exit
instructions|instructions|instructions|-|One cached malloc and free
END
    "$programs/bench_small" --list | awk -F '\t' -v OFS='\t' \
        '{ print "small", $1, $2 == "threaded" ? "wall s" : "CPU s", "-", $3 }'
    "$programs/bench_memory" --list | awk -F '\t' -v OFS='\t' \
        '{ print $2 == "MiB" ? "memory" : "growth", $0 }'
}

# Leaves the matching names out of this workload, unless the user chose the allocators.
leave_out() {
    [ -z "$chosen_allocators" ] || return 0
    awk -F '\t' -v pattern="^($1)\$" '$1 !~ pattern' "$scratch/field" >"$scratch/narrowed"
    mv "$scratch/narrowed" "$scratch/field"
}

# measure METHOD DEFAULT_ROUNDS COMMAND...: runs $workload on the field. $client and $same_output
# become the options of bench_rounds.
measure() {
    method=$1 count=${rounds:-$2}
    shift 2
    set -- "$workload" "$method" "$count" "$scratch/field" "$@"
    [ -z "$client" ] || set -- --client "$client" "$@"
    [ -z "$same_output" ] || set -- --same-output "$@"
    "$programs/bench_rounds" "$@" >>"$scratch/measured" </dev/null || failed="$failed $workload"
}

# with_googletest_flags COMMAND...
with_googletest_flags() {
    "$@" -I$googletest/googletest -I$googletest/googletest/include \
        -I$googletest/googlemock -I$googletest/googlemock/include
}

# Compiles the input once. lld is measured without the compiler's driver, so the driver's arguments
# for it are kept in a response file. The link on glibc is what every other must reproduce.
prepare_link() {
    [ ! -f "$build/thinlto/expected" ] || return 0
    say "compiling the ThinLTO input, once"
    mkdir -p "$build/thinlto" || return
    for source in $link_sources; do
        with_googletest_flags clang++-19 -O2 -g -flto=thin -c "$googletest/$source.cc" \
            -o "$build/thinlto/${source##*/}.o" || return
    done
    clang++-19 -O2 -flto=thin -fuse-ld=lld -### "$build"/thinlto/*.o 2>&1 |
        sed -n '$s/^ *"[^"]*" //p' | sed 's/"-o" "a.out"//' >"$build/thinlto/arguments"
    ld.lld-19 "@$build/thinlto/arguments" -o "$build/thinlto/expected"
}

run_link() {
    need clang++-19 clang-19 && need ld.lld-19 lld-19 && need $googletest googletest || return 0
    prepare_link || die "cannot prepare the ThinLTO input"
    jobs=${workload#link-}
    set -- ld.lld-19 "@$build/thinlto/arguments" "--threads=$jobs" "--thinlto-jobs=$jobs" \
        -o "$scratch/linked.{}"
    if [ "$jobs" -eq 1 ]; then
        measure "$sharing" 2 "$@"
    else
        leave_out control
        measure alternate 2 "$@"
    fi
    for linked in "$scratch"/linked.*; do
        if [ -f "$linked" ] && ! cmp -s "$linked" "$build/thinlto/expected"; then
            name=${linked##*/linked.}
            say "$workload: the output on ${name%.*} differs from glibc's"
            printf '%s\t0\t%s\tfailed\t-\t-\t-\n' "$workload" "${name%.*}" >>"$scratch/measured"
            failed="$failed $workload"
        fi
        rm -f "$linked"
    done
}

run_clang() {
    need clang++-19 clang-19 && need $googletest googletest || return 0
    same_output=yes
    with_googletest_flags measure "$sharing" 4 clang++-19 -O2 -c -o - \
        $googletest/googletest/src/gtest-filepath.cc
}

run_python() {
    need /usr/bin/python3 python3 || return 0
    same_output=yes
    export PYTHONMALLOC=malloc PYTHONHASHSEED=0
    measure "$sharing" 4 /usr/bin/python3 -B -c '
import ast, collections, glob, json, os
paths = sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))[:60]
trees = [ast.parse(open(path, "rb").read()) for path in paths]
kinds = collections.Counter(type(node).__name__ for tree in trees for node in ast.walk(tree))
words = json.loads(json.dumps([ast.dump(tree).split() for tree in trees]))
codes = [compile(tree, "module", "exec") for tree in trees]
print(kinds.most_common(5), sum(map(len, words)), len(codes))'
    unset PYTHONMALLOC PYTHONHASHSEED
}

run_sqlite() {
    need sqlite3 sqlite3 || return 0
    same_output=yes
    measure "$sharing" 4 sqlite3 -bail -init /dev/null :memory: ".read \"$here/harness/database.sql\""
}

print_redis_commands() {
    awk 'BEGIN {
        for (n = 0; n < 512; n++) text = text "x"
        for (n = 0; n < 100000; n++) {
            key = n * 7919 % 60000
            print "SET string:" key, substr(text, 1, 8 + n * 31 % 500)
            print "APPEND log:" n % 2000, substr(text, 1, 8 + n % 50)
            print "RPUSH list:" n % 500, substr(text, 1, 8 + n % 90)
            print "HSET hash:" n % 1500, "field" key, substr(text, 1, 8 + n % 120)
            print "ZADD ranks:" n % 20, key, "member" n
            if (n % 3 == 0) print "DEL string:" n * 104729 % 60000
            if (n % 2 == 0) print "LPOP list:" n % 499
        }
    }'
}

# Debian's server links jemalloc, so here even glibc has to be preloaded, and the loader is asked
# where the server's own malloc leads. It listens on a Unix socket only.
run_redis() {
    need redis-server redis-server && need redis-cli redis-tools || return 0
    libc=$(ldd "$programs/bench_startup" | awk '$1 ~ /^libc\.so/ { print $3 }')
    awk -F '\t' -v OFS='\t' -v libc="$libc" '$2 == "-" { $2 = libc } 1' "$scratch/field" \
        >"$scratch/narrowed"
    mv "$scratch/narrowed" "$scratch/field"
    while IFS=$tab read -r name library _; do
        if ! LD_LIBRARY_PATH=${library%/*} LD_PRELOAD=${library##*/} LD_BIND_NOW=1 \
            LD_DEBUG=bindings redis-server --version 2>&1 |
            grep "file redis-server .*symbol .malloc'" | grep -qF "/${library##*/} "; then
            skip redis "this server does not take its malloc from $name"
            return
        fi
    done <"$scratch/field"
    print_redis_commands >"$scratch/commands"
    client="'$here/harness/feed-redis' '$scratch/commands' '$scratch/socket.{}'"
    measure "$sharing" 4 redis-server --port 0 --unixsocket "$scratch/socket.{}" --save '' \
        --dir "$scratch" --maxmemory 1gb --disable-thp no
}

run_small() {
    if [ "$unit" = "CPU s" ]; then
        measure "$sharing" 2 "$programs/bench_small" "$workload"
    else
        measure alternate 3 "$programs/bench_small" "$workload"
    fi
}

run_memory() {
    leave_out control
    case $workload in
    freed-* | survivors) measure together 1 "$programs/bench_memory" "$workload" ;;
    minute-later)
        # One at a time, since all processes share the kernel's budget for collapsing pages.
        leave_out "$(cut -f 1 "$scratch/field" | sed 1d | paste -s -d '|' -)"
        measure alternate 1 "$programs/bench_memory" "$workload"
        ;;
    heap-10g)
        if [ "$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)" -lt 14000000 ]; then
            skip "$workload" "it needs 14 GB of free memory"
        else
            measure alternate 1 "$programs/bench_memory" "$workload"
        fi
        ;;
    *) measure alternate 1 "$programs/bench_memory" "$workload" ;;
    esac
}

run_instructions() {
    need valgrind valgrind || return 0
    leave_out 'control|shale-nohuge'
    while IFS=$tab read -r name library setting; do
        if LD_PRELOAD=${library#-} valgrind --tool=none "$programs/bench_startup"; then
            printf '%s\t%s\t%s\n' "$name" "$library" "$setting"
        else
            echo "- Skipped instructions on $name: it cannot start under valgrind." >>"$scratch/skipped"
        fi
    done <"$scratch/field" >"$scratch/narrowed" 2>>"$log"
    mv "$scratch/narrowed" "$scratch/field"
    measure alternate 1 "$here/harness/count-instructions" "$programs/bench_small" \
        "$scratch/callgrind.{}"
}

# Runs $workload, of $group and measured in $unit.
run_workload() {
    client='' same_output=''
    cp "$scratch/contenders" "$scratch/field"
    [ "$workload" = link-1 ] || leave_out 'shale-harden|shale-profile'
    case $group in
    link | small | instructions) "run_$group" ;;
    memory | growth) run_memory ;;
    startup) measure alternate 500 "$programs/bench_startup" ;;
    real) "run_$workload" ;;
    esac
}
