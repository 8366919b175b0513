# shellcheck shell=sh disable=SC2154,SC2034,SC2016
# Sourced by bench/run: which workloads there are, and how each is measured.

# choose_group NAME: sets $group, its $title, the forms of its $table and $picture, and the figures
# that are $averaged.
choose_group() {
    group=$1 table=narrow picture=dots averaged=
    case $group in
    regrets) title=Regrets table=regrets picture=regrets averaged=cpu ;;
    link) title='The ThinLTO link' ;;
    real) title='Real programs' averaged='cpu peak' ;;
    servers) title='Idle servers' picture=timelines averaged='held silent' ;;
    tails) title='Tail latency' ;;
    aged) title='Aged heaps' ;;
    memory) title='Memory scenarios' ;;
    map) title='The size map' picture=heat_map averaged='*' ;;
    small) title='Small benchmarks' ;;
    latency) title='The slowest calls' ;;
    growth) title=Growth ;;
    fixed) title='Fixed costs' ;;
    esac
}

# A line for each figure: group, workload, figure, unit, description. The figure * stands for a
# numbered series. A figure described as - has no row of its own in the narrow tables.
print_catalogue() {
    {
        "$regrets" --list | awk -F '\t' '{ print $1 "|" $3 }' | print_programs regrets
        cat <<END
link|link-1|cpu|CPU s|1 job
link|link-1|peak|MiB|1 job: peak
link|link-16|wall|wall s|16 jobs
link|link-16|peak|MiB|16 jobs: peak
link|link-16|faults|faults|16 jobs: page faults
link|link-calls|value|calls|16 jobs: memory system calls
END
        print_programs real <<END
clang|clang compiles C++
python|Python parses its library
lua|Lua builds trees
sqlite|SQLite, in memory
redis|Redis, mixed commands
pyarrow|PyArrow filters and copies batches
imagemagick|ImageMagick transforms tiles
END
        print_servers <<END
postgres|PostgreSQL, 8 connections sort
numpy|NumPy, large arrays
jvm|JVM, direct buffers
ruby|Ruby, 8 threads build reports
redis-server|Redis, after deletes
node|Node, buffers and zlib
END
        cat <<END
tails|redis-tail|growing|µs|Redis, while it grows
tails|redis-tail|steady|µs|Redis, steady
tails|nginx-tail|growing|µs|nginx, while it grows
tails|nginx-tail|steady|µs|nginx, steady
END
        for program in memory aged; do print_scenarios "$program"; done
        echo 'aged|redis-lru|held|MiB|Redis, LRU eviction, six phases of value sizes'
        echo "aged|rocksdb|peak|MiB|RocksDB's db_bench: peak"
        "$programs/bench_map" --list | awk -F '\t' '{ print "map|map-" $1 "|*|ns|" $3 }'
        echo 'small|cold-start|mean|ns|Cold start, mean of all sizes'
        echo 'small|cold-start|*|ns|Cold start'
        # The map has the pair. It stays for the count of instructions, and for Windows.
        "$programs/bench_small" --list | awk -F '\t' '$1 != "pair" {
            print "small|" $1 "|" ($2 == "threaded" ? "wall|wall s|" : "cpu|CPU s|") $3
            print "small|" $1 "|peak|MiB|-" }'
        for call in malloc free; do
            echo "latency|latency|$call-99.99|µs|$call, 99.99th percentile"
            echo "latency|latency|$call-slowest|µs|$call, slowest"
        done
        print_scenarios growth
        echo 'fixed|startup|wall|wall ms|Start, allocate once, exit'
        echo 'fixed|startup|faults|faults|The same: page faults'
        echo 'fixed|startup-calls|value|calls|The same: system calls'
        echo 'fixed|instructions|value|instructions|One cached malloc and free'
    } | tr '|' '\t'
}

# print_programs GROUP: the figures of each NAME|DESCRIPTION that is read.
print_programs() {
    while IFS='|' read -r name description; do
        echo "$1|$name|cpu|CPU s|$description"
        echo "$1|$name|peak|MiB|The same: peak"
    done
}

print_servers() {
    while IFS='|' read -r name description; do
        echo "servers|$name|held|MiB|$description"
        echo "servers|$name|silent|MiB|The same, silent at once"
        echo "servers|$name|*|MiB|-"
    done
}

# All processes share the kernel's budget for collapsing pages, so minute-later cannot compare
# allocators that run side by side. It is left to the tests.
print_scenarios() {
    "$programs/bench_$1" --list |
        awk -F '\t' -v group="$1" '$1 != "minute-later" { print group "|" $1 "|value|" $2 "|" $4 }'
}

# Times are paired within a round, so a timed workload runs on all contenders or on none.
is_timed() {
    case $group/$workload in servers/* | memory/* | aged/* | *-calls | */instructions) return 1 ;; esac
}

# Writes the contenders that take part in $workload. Unless the user chose them, the control and
# Shale's other modes run only where they tell something.
choose_field() {
    case ${chosen_allocators:+chosen}$workload in
    chosen* | link-1) absent= ;;
    lua) absent='shale-harden|shale-guard|shale-profile' ;;
    buffers-5-25) absent='control|shale-guard|shale-profile' ;;
    *) absent='control|shale-harden|shale-guard|shale-profile' ;;
    esac
    awk -F '\t' -v pattern="^($absent)\$" '$1 !~ pattern' "$scratch/contenders" >"$scratch/field"
    if [ -z "$chosen_allocators" ] && [ "$group" = regrets ] && ! runs_on_all_peers; then
        rewrite "$scratch/field" awk -F '\t' '$1 == "shale" || $1 == "glibc"' "$scratch/field"
    fi
}

# measure METHOD DEFAULT_ROUNDS COMMAND...: runs $workload on the field. $client and $options go to
# bench_rounds.
measure() {
    method=$1 count=${rounds:-$2}
    shift 2
    set -- "$workload" "$method" "$count" "$scratch/field" "$@"
    [ -z "$client" ] || set -- --client "$client" "$@"
    [ -z "$options" ] || set -- "$options" "$@"
    "$programs/bench_rounds" "$@" >>"$scratch/measured" </dev/null || note_failure
}

# That a peer cannot run a workload which Shale can is a result, and no fault of the run.
note_failure() {
    losers=$(awk -F '\t' '$2 == "failed" { print $3 }' "$scratch/measured" | xargs)
    case " $losers" in
    ' ' | *' shale'* | *' control'*) failed="$failed $workload" ;;
    *) echo "- $workload failed on: $losers." >>"$scratch/notes" ;;
    esac
}

# The same, for a command that prints its own figures.
measure_own() {
    options=--own-figures
    measure "$@"
}

# all_take_effect COMMAND...: asks the loader where the executable's malloc leads on each contender.
# Some programs link an allocator of their own, so from here on even glibc is preloaded.
all_take_effect() {
    libc=$(ldd "$programs/bench_startup" | awk '$1 ~ /^libc\.so/ { print $3 }')
    awk -F '\t' -v OFS='\t' -v libc="$libc" '$2 == "-" { $2 = libc } 1' "$scratch/field" \
        >"$scratch/narrowed"
    mv "$scratch/narrowed" "$scratch/field"
    while IFS=$tab read -r name library _; do
        LD_LIBRARY_PATH=${library%/*} LD_PRELOAD=${library##*/} LD_BIND_NOW=1 LD_DEBUG=bindings \
            "$@" </dev/null >"$scratch/bindings" 2>&1 || :
        # An executable that is not position-independent also binds malloc to its own stub.
        if ! grep "binding file .*symbol .malloc'" "$scratch/bindings" |
            grep -v -e 'binding file [^ ]*\.so[. ]' -e 'binding file \(.*\) \[0\] to \1 \[0\]' |
            tail -n 1 | grep -qF "/${library##*/} [0]: "; then
            skip "$workload" "it cannot read $library, or does not take its malloc from there"
            return 1
        fi
    done <"$scratch/field"
}

is_threaded() {
    "$programs/bench_$group" --list | grep -q "^$1${tab}threaded"
}

run_small() {
    set -- "$programs/bench_small" "$workload" 30
    if is_threaded "$workload"; then measure alternate 3 "$@"; else measure pairs 2 "$@"; fi
}

run_cold_start() {
    measure_own pairs 3 "$programs/bench_map" cold
}

run_map() {
    set -- "$programs/bench_map" "${workload#map-}"
    if is_threaded "$2"; then measure_own alternate 3 "$@"; else measure_own pairs 3 "$@"; fi
}

# Those that mostly sleep run side by side.
run_scenario() {
    set -- "$programs/bench_$group" "$workload"
    case $workload in
    freed-* | survivors | shrunk-records) measure_own together 1 "$@" ;;
    heap-4g | holes-* | mappings-*) measure_large "$@" ;;
    threads-*) measure_own alternate 1 "$@" ;;
    heap-100m | sleepers-*) measure_own pairs 2 "$@" ;;
    *) measure_own spread 1 "$@" ;;
    esac
}

# measure_large COMMAND...: a run may take 5 GiB, so each core gets one only if they all fit.
measure_large() {
    fitting=$(awk '$1 == "MemAvailable:" { print int($2 / 1048576 / 5) }' /proc/meminfo)
    if [ "$fitting" -eq 0 ]; then
        skip "$workload" "it needs 5 GiB of free memory"
    elif [ "$fitting" -lt "$(nproc)" ]; then
        measure_own alternate 1 "$@"
    else
        measure_own spread 1 "$@"
    fi
}

run_latency() {
    measure_large "$programs/bench_latency"
}

run_startup() {
    measure alternate 200 "$programs/bench_startup"
}

run_startup_calls() {
    need strace strace || return 0
    measure_own spread 1 "$workloads/count-system-calls" "$scratch/calls.{}" all \
        "$programs/bench_startup"
}

run_instructions() {
    need valgrind valgrind || return 0
    while IFS=$tab read -r name library setting; do
        if LD_PRELOAD=${library#-} valgrind --tool=none "$programs/bench_startup"; then
            printf '%s\t%s\t%s\n' "$name" "$library" "$setting"
        else
            echo "- Skipped instructions on $name: it cannot start under valgrind." >>"$scratch/notes"
        fi
    done <"$scratch/field" >"$scratch/narrowed" 2>>"$log"
    mv "$scratch/narrowed" "$scratch/field"
    [ ! -s "$scratch/field" ] || measure_own spread 1 "$workloads/count-instructions" \
        "$programs/bench_small" "$scratch/callgrind.{}"
}

# Runs $workload, of $group, on the field.
run_workload() {
    client='' options=''
    case $group/$workload in
    real/* | servers/* | tails/* | latency/* | fixed/* | */cold-start | */redis-lru | */rocksdb)
        "run_$(echo "$workload" | tr - _)"
        ;;
    regrets/* | link/* | small/* | map/*) "run_$group" ;;
    *) run_scenario ;;
    esac
}
