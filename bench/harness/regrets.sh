# shellcheck shell=sh disable=SC2154,SC2034,SC2016
# Sourced by bench/run: many real programs on Shale and glibc. They are in workloads/regrets.

regrets=$workloads/regrets/program

# These live on large arrays, where allocators differ by their use of huge pages.
runs_on_all_peers() {
    case $workload in xz | zstd | sort | table) ;; *) return 1 ;; esac
}

# A process this short notices the loading of any library, so glibc is given an empty one.
preload_empty_library() {
    rewrite "$scratch/field" awk -F '\t' -v OFS='\t' -v empty="$programs/libbench_empty.so" \
        '$2 == "-" { $2 = empty } 1' "$scratch/field"
}

run_regrets() {
    for package in $("$regrets" --list | awk -F '\t' -v name="$workload" '$1 == name { print $2 }'); do
        need_package "$package" || return 0
    done
    "$regrets" --prepare "$build/inputs" || die "cannot make the inputs in $build/inputs"
    case $workload in subshells | commands) preload_empty_library ;; esac
    options=--same-output
    measure pairs 4 "$regrets" "$workload" "$build/inputs"
}
