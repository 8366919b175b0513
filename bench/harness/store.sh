# shellcheck shell=sh disable=SC2154,SC2016
# Sourced by bench/run: keeps the results in the build folder, and prints them.
#
# $results has a line for each figure of each run: workload, figure, allocator, round, value. Beside
# it, .versions names the allocators, .stamps says which library made each workload's results, and
# .notes says when, where and with which programs Shale ran it.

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

# note KIND TEXT: a fact about this run of $workload.
note() {
    printf '%s\t%s\t%s\n' "$workload" "$1" "$2" >>"$scratch/noted"
}

merge_notes() {
    awk -F '\t' -v name="$workload" -v keep="$appending" '$1 != name || keep' "$results.notes"
    cat "$scratch/noted"
}

store_workload() {
    rewrite "$results" merge_results
    rewrite "$results.stamps" merge_stamps
    if grep -q "^shale$tab" "$scratch/field"; then rewrite "$results.notes" merge_notes; fi
}

describe_commit() {
    commit=$(git -C "$root" rev-parse --short HEAD 2>/dev/null) || { echo unknown && return; }
    changes=$(git -C "$root" status --porcelain src include)
    echo "$commit${changes:+ with changes}"
}

describe_machine() {
    processor=$(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)
    memory=$(awk '$1 == "MemTotal:" { printf "%.0f", $2 / 1048576 }' /proc/meminfo)
    huge=$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled 2>/dev/null || :)
    if grep -qw hypervisor /proc/cpuinfo; then kind=" (virtual)"; else kind=; fi
    echo "${processor:-$(uname -m)}$kind, $(nproc) cores, $memory GiB, Linux" \
        "$(uname -r | cut -d . -f 1,2), transparent huge pages: ${huge:-none}," \
        "memory: $("$programs/bench_rounds" --memory-measure)"
}

# print_list LABEL: each line that is read, once.
print_list() {
    awk '!seen[$0]++' | paste -s -d ';' - | sed -n "s/;/; /g; s/..*/$1: &./p"
}

# The lines of a file whose first field is a chosen workload of $group.
print_of_group() {
    awk -F '\t' -v group="$group" '
        FILENAME == ARGV[1] { if ($1 == group) chosen[$2]; next } $1 in chosen' "$scratch/chosen" "$1"
}

# Describes $group, whose figures are in $scratch/figures.
describe_group() {
    for kind in Measured Machine Programs; do
        print_of_group "$results.notes" | awk -F '\t' -v kind="$kind" '$2 == kind { print $3 }' |
            print_list "$kind"
    done
    awk -F '\t' 'FILENAME == ARGV[1] { ran[$3]; next } $1 in ran { print $1, $2 }' \
        "$scratch/figures" "$results.versions" | print_list Allocators
}

# summarise_group ALLOCATORS: the stored rounds of $group, as figures.
summarise_group() {
    print_of_group "$results" >"$scratch/rounds"
    awk -f "$here/report/summarise.awk" "$scratch/catalogue" "$1" "$scratch/rounds"
}

# read_figures tables|plots FORM FIGURES
read_figures() {
    awk -v form="$2" -v averaged="$averaged" -f "$here/report/figures.awk" -f "$here/report/$1.awk" \
        "$scratch/catalogue" "$3"
}

# The stored results of the chosen workloads, on every allocator.
print_tables() {
    for name in $(chosen_groups); do
        choose_group "$name"
        summarise_group "$results.versions" >"$scratch/figures"
        [ -s "$scratch/figures" ] || continue
        printf '\n### %s\n\n' "$group"
        read_figures tables "$(if [ -n "$chosen_allocators" ]; then echo wide; else echo "$table"; fi)" \
            "$scratch/figures"
        echo
        describe_group | sed 's/^/- /'
    done
}
