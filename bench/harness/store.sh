# shellcheck shell=sh disable=SC2154,SC2016
# Sourced by bench/run: keeps the results in the build folder, and prints them.
#
# $results has a line for each figure of each run: workload, figure, allocator, round, value. Beside
# it, .versions names the allocators, and .stamps says which library made each workload's results.

# rewrite FILE COMMAND...: the command may read the file.
rewrite() {
    target=$1
    shift
    "$@" >"$scratch/rewritten"
    cp "$scratch/rewritten" "$target"
}

# A line for each contender in the field: workload, name, checksum of the library.
print_stamps() {
    while IFS=$tab read -r name library _; do
        printf '%s\t%s\t%s\n' "$workload" "$name" \
            "$(if [ "$library" = - ]; then getconf GNU_LIBC_VERSION; else cksum <"$library"; fi)"
    done <"$scratch/field"
}

# Takes out of the field those whose stored results for $workload came from the same library.
leave_out_measured() {
    print_stamps | grep -vxF -f "$results.stamps" | cut -f 2 >"$scratch/due"
    if [ ! -s "$scratch/due" ] || ! is_timed; then
        rewrite "$scratch/field" awk -F '\t' 'FILENAME == ARGV[1] { due[$1]; next } $1 in due' \
            "$scratch/due" "$scratch/field"
    fi
}

# Prints the stored results and the new ones that the catalogue names. The new replace those of
# their own allocator, or of all if they are times; when appending, they follow as further rounds.
merge_results() {
    if is_timed; then whole=yes; else whole=; fi
    awk -F '\t' -v OFS='\t' -v name="$workload" -v whole="$whole" -v keep="$appending" '
        FILENAME == ARGV[1] { if ($2 == name) wanted[$3]; next }
        FILENAME == ARGV[2] {
            ran[$3]
            if ($2 in wanted || $2 == "failed" || ("*" in wanted && $2 ~ /^[0-9]/)) new[++count] = $0
            next
        }
        $1 != name || keep || !(whole || $3 in ran) { print; if ($1 == name && $4 > last) last = $4 }
        END { for (n = 1; n <= count; n++) { $0 = new[n]; if (keep) $4 += last; print } }
    ' "$scratch/catalogue" "$scratch/measured" "$results"
}

# $scratch/stamps holds the field's, from before the run. A failed run earns none.
merge_stamps() {
    awk -F '\t' -v name="$workload" -v whole="$whole" '
        FILENAME == ARGV[1] { ran[$3]; if ($2 == "failed") bad[$3]; next }
        FILENAME == ARGV[2] { if (!($2 in bad)) print; next }
        $1 != name || !(whole || $2 in ran)
    ' "$scratch/measured" "$scratch/stamps" "$results.stamps"
}

store_workload() {
    rewrite "$results" merge_results
    rewrite "$results.stamps" merge_stamps
}

describe_machine() {
    processor=$(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)
    memory=$(awk '$1 == "MemTotal:" { printf "%.0f", $2 / 1048576 }' /proc/meminfo)
    huge=$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled 2>/dev/null || :)
    if grep -qw hypervisor /proc/cpuinfo; then kind=" (virtual)"; else kind=; fi
    echo "- Machine: ${processor:-$(uname -m)}$kind, $(nproc) cores, $memory GiB, Linux" \
        "$(uname -r | cut -d . -f 1,2), transparent huge pages: ${huge:-none}."
    echo "- Measure of memory: $("$programs/bench_rounds" --memory-measure)."
    awk -F '\t' '$1 !~ /^(control|shale-(harden|profile))$/ { print $1, $2 }' "$scratch/versions" |
        print_list Allocators
    {
        for package in lld-19 clang-19 googletest python3 lua5.4 sqlite3 redis-server imagemagick \
            postgresql python3-numpy ruby nodejs rocksdb-tools; do
            echo "$package $(debian_version "$package")"
        done
        echo "pyarrow $(conda_version pyarrow-core)"
        java --version 2>/dev/null | awk 'NR == 1 { print $1, $2 }'
    } | awk 'NF == 2' | print_list Programs
}

print_list() {
    paste -s -d ';' - | sed "s/;/; /g; s/..*/- $1: &./"
}

# report narrow|wide|picture GROUP VERSIONS RESULTS
report() {
    "$programs/bench_report" "$1" "$2" "$scratch/catalogue" "$3" "$4"
}

# print_tables narrow|wide: the stored results of the chosen workloads, on every allocator.
print_tables() {
    awk -F '\t' 'FILENAME == ARGV[1] { chosen[$2]; next } $1 in chosen' "$scratch/chosen" \
        "$results" >"$scratch/shown"
    for group in $(cut -f 1 "$scratch/chosen" | uniq); do
        report "$1" "$group" "$results.versions" "$scratch/shown" >"$scratch/table"
        [ ! -s "$scratch/table" ] || printf '\n### %s\n\n%s\n' "$group" "$(cat "$scratch/table")"
    done
}
