# Prints the columns that a gnuplot script reads. After figures.awk, with -v form=FORM:
#
#   dots       A label, and each allocator's figure over the best peer's.
#   regrets    A label, and the subject's time and peak over glibc's.
#   heat_map   Column, row, ratio, and the labels of the column and of the row.
#   timelines  A block for each workload: the phase, and each allocator's memory.

function or_nothing(number) { return number ? number : "NaN" }

# The heading if r is 0.
function each_allocator(r, rival,    a, name, line) {
    for (a = 1; a <= allocator_count; a++) {
        name = allocators[a]
        if (name != subject && !is_peer(name)) continue
        line = line OFS (!r ? name : or_nothing(rival == "" ? median[r, name] : ratio(r, name, rival)))
    }
    return line
}

function print_dots(    r) {
    print "Each figure ÷ the best peer's" each_allocator(0)
    for (r = 1; r <= row_count; r++)
        if (description[r] != "-" && kinds[r] != "*" && best_peer(r) != "")
            print description[r] " (" unit[r] ")" each_allocator(r, best_peer(r))
}

function print_regrets(    order, count, n) {
    print "Shale's figure ÷ glibc's", "CPU time", "peak memory"
    count = rank_regrets(order)
    for (n = 1; n <= count; n++)
        print description[order[n]], or_nothing(ratio(order[n], subject, baseline())),
            or_nothing(ratio(order[n] + 1, subject, baseline()))
}

function print_heat_map(    r, x, y) {
    for (r = 1; r <= row_count; r++) {
        if (workload[r] != workload[r - 1]) { x = 0; y++ }
        print ++x, y, or_nothing(ratio(r, subject, best_peer(r))), (x % 2 ? size_of(r) : " "), description[r]
    }
}

# A workload's first row names it, and a step is named NUMBER-PHASE.
function print_timelines(    r) {
    for (r = 1; r <= row_count; r++) {
        if (workload[r] != workload[r - 1]) print (r > 1 ? "\n\n" : "") description[r] each_allocator(0)
        if (kinds[r] == "*") print substr(figure[r], index(figure[r], "-") + 1) each_allocator(r, "")
    }
}

END {
    if (form == "dots") print_dots()
    else if (form == "regrets") print_regrets()
    else if (form == "heat_map") print_heat_map()
    else print_timelines()
}
