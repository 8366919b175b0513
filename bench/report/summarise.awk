# Reduces rounds to figures: awk -f summarise.awk CATALOGUE ALLOCATORS ROUNDS
#
# Prints workload, figure, allocator, median, least, most and the count of rounds, in the order of
# the catalogue and of the allocators. In place of a median there may be "failed" or "none".
BEGIN { FS = OFS = "\t" }
FILENAME == ARGV[1] { entries[++entry_count] = $0; next }
FILENAME == ARGV[2] { allocators[++allocator_count] = $1; next }
{ ran[$1, $3] }
$2 == "failed" { failed[$1, $3]; next }
$2 ~ /^[0-9]/ && !(($1, $2) in seen) { series[$1] = series[$1] " " $2 }
{ seen[$1, $2] }
$5 ~ /^[0-9]/ { value[$1, $2, $3, $4] = $5; rounds[$1, $2, $3] = rounds[$1, $2, $3] " " $4 }

function insert(sorted, count, number) {
    for (; count > 0 && sorted[count] > number; count--) sorted[count + 1] = sorted[count]
    sorted[count + 1] = number
}

# A rival's time is divided by the first allocator's in the same round, which takes out the
# machine's drift, and is then scaled back by that allocator's median.
function summarise(workload, figure, unit,    a, name, count, list, n, own, first, sorted, median, base) {
    for (a = 1; a <= allocator_count; a++) {
        name = allocators[a]
        if (!((workload, name) in ran)) continue
        count = split(rounds[workload, figure, name], list, " ")
        if ((workload, name) in failed || (!count && (workload, figure) in seen)) {
            print workload, figure, name, ((workload, name) in failed ? "failed" : "none"), "-", "-", 0
            continue
        }
        if (!count) continue
        for (n = 1; n <= count; n++) {
            own = value[workload, figure, name, list[n]]
            first = workload SUBSEP figure SUBSEP allocators[1] SUBSEP list[n]
            if (base && first in value) own *= base / value[first]
            else own *= unit == "wall ms" ? 1000 : 1
            insert(sorted, n - 1, own)
        }
        median = (sorted[int((count + 1) / 2)] + sorted[int(count / 2) + 1]) / 2
        if (a == 1 && unit ~ /^(CPU |wall |ns$)/) base = median
        print workload, figure, name, median, sorted[1], sorted[count], count
    }
}

END {
    for (e = 1; e <= entry_count; e++) {
        split(entries[e], entry)
        step_count = split(entry[3] == "*" ? series[entry[2]] : entry[3], steps, " ")
        for (s = 1; s <= step_count; s++) summarise(entry[2], steps[s], entry[4])
    }
}
