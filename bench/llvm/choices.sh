# shellcheck shell=sh
# Shared by the groups whose contenders are different programs, not different preloads.
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
build=${BENCH_BUILD:?is not set: run this through bench/run}
binaries=${BENCH_BINARIES:?}
folder=${BENCH_FOLDER:?}
log=$folder/log
: >"$log"
: >"$folder/results"

say() { echo "bench/run: $*" >&2; }

# shellcheck source=../harness/allocators.sh
. "$root/bench/harness/allocators.sh"

quietly() {
    "$@" >>"$log" 2>&1 || { tail -n 30 "$log" >&2 && exit 1; }
}

# choices NAME=CHOICE...: the contenders. Each finds its CHOICE in the environment.
choices() {
    for choice; do
        printf '%s\t-\tCHOICE=%s\n' "${choice%=*}" "${choice#*=}"
    done >"$folder/contenders"
}

# measure_choices WORKLOAD DEFAULT_ROUNDS SCRIPT ARGUMENT...
# A workload with "wall" in its name is judged by wall time, one run at a time. Any other is judged
# by CPU time, in pairs that share a core.
measure_choices() {
    title=$1 count=${BENCH_ROUNDS:-$2}
    shift 2
    case $title in
    *wall*) method=alternate ;;
    *) method=pairs ;;
    esac
    say "$title"
    "$binaries/bench/bench_rounds" "$title" "$method" "$count" "$folder/contenders" sh -c "$@" \
        >>"$folder/results" </dev/null
}

# Each time is also given relative to the first contender's in the same round.
print_choices() {
    echo "| Workload | Contender | Seconds | Relative (least to most) | Peak MiB |"
    echo "|---|---|--:|--:|--:|"
    awk -F '\t' '
        NR == FNR { names[++name_count] = $1; next }
        !($1 in rounds) { workloads[++workload_count] = $1 }
        $4 > rounds[$1] { rounds[$1] = $4 }
        $2 == ($1 ~ /wall/ ? "wall" : "cpu") { time[$1, $4, $3] = $5 }
        $2 == "peak" && $5 > peak[$1, $3] { peak[$1, $3] = $5 }
        END {
            for (w = 1; w <= workload_count; w++) for (n = 1; n <= name_count; n++) {
                workload = workloads[w]; count = seconds = relative = 0
                for (r = 1; r <= rounds[workload]; r++) {
                    if (!((workload, r, names[n]) in time)) continue
                    own = time[workload, r, names[n]]
                    ratio = own / time[workload, r, names[1]]
                    if (!count || ratio < least) least = ratio
                    if (!count || ratio > most) most = ratio
                    seconds += own; relative += ratio; count++
                }
                printf "| %s | %s | %.3f | %.3f (%.3f to %.3f) | %.1f |\n", n == 1 ? workload : "",
                    names[n], seconds / count, relative / count, least, most,
                    peak[workload, names[n]]
            }
        }' "$folder/contenders" "$folder/results"
}
