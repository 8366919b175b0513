# Prints a Markdown table. After figures.awk, with -v form=FORM -v averaged='FIGURE...':
#
#   narrow    The subject, the best peer and glibc. A series gives only its worst size.
#   wide      Every figure and allocator, with half of each range.
#   regrets   Each program against glibc, the worst first. Then, narrow, those that all peers ran.

function add(line,    count, cell, c) {
    count = split(line, cell)
    lines[++line_count] = line
    for (c = 1; c <= count; c++) if (width_of(cell[c]) > widths[c]) widths[c] = width_of(cell[c])
}

function width_of(text) { gsub(/÷|µ|±/, "x", text); return length(text) }

function flush(text_columns,    l, count, cell, c, padding, rule) {
    for (l = 1; line_count > 1 && l <= line_count; l++) {
        count = split(lines[l], cell)
        for (c = 1; c <= count; c++) {
            padding = sprintf("%" widths[c] - width_of(cell[c]) + 1 "s", "")
            printf "|%s", c <= text_columns ? " " cell[c] padding : padding cell[c] " "
            if (l == 1) rule = rule "|" sprintf("%" widths[c] + 1 "s", "") (c <= text_columns ? "-" : ":")
        }
        gsub(/ /, "-", rule)
        print l == 1 ? "|\n" rule "|" : "|"
    }
    line_count = 0
    split("", widths)
}

function is_time(r) { return unit[r] ~ /^(CPU |wall |ns$)/ }

# About three digits, and no exponent.
function shown(r, name,    size) {
    if (!((r, name) in median)) return (r, name) in failed ? "failed" : ""
    size = median[r, name]
    if (unit[r] ~ /^(calls|faults)$/) return sprintf("%.0f", size)
    return sprintf("%." (is_time(r) && size < 0.9995) + (size < 9.995) + (size < 99.95) "f", size)
}

function shown_ratio(number) { return number ? sprintf(number < 2 ? "%.3f" : "%.1f", number) : "" }

function to_best(r, name) { return ratio(r, name, best_peer(r)) }

function is_listed(r) { return form != "regrets" || entrants[r] > 2 }

function mean(kind, name,    r, sum, count) {
    for (r = 1; r <= row_count; r++) {
        if (kinds[r] != kind || !is_listed(r) || !to_best(r, subject)) continue
        if (!to_best(r, name)) return 0
        sum += log(to_best(r, name)); count++
    }
    return count > 1 ? exp(sum / count) : 0
}

function add_means(    count, list, k, line, a) {
    count = split(averaged, list, " ")
    for (k = 1; k <= count; k++) {
        if (!mean(list[k], subject)) continue
        line = "**Geometric mean**" OFS (list[k] ~ /^(cpu|[*])$/ ? "time" : list[k])
        if (form != "wide") line = line OFS OFS OFS
        line = line OFS "**" shown_ratio(mean(list[k], subject)) "**"
        for (a = 1; form == "wide" && a <= allocator_count; a++) line = line OFS shown_ratio(mean(list[k], allocators[a]))
        add(line)
    }
}

function compare(r, label, name, rival) {
    add(label OFS unit[r] OFS shown(r, name) OFS shown(r, rival) " " rival OFS \
        (name == subject ? shown(r, "glibc") : "") OFS shown_ratio(ratio(r, name, rival)))
}

function print_narrow(    r, worst, a) {
    add("Workload\tUnit\t" subject_heading "\tBest peer\tglibc\tRatio")
    for (r = 1; r <= row_count; r++) {
        if (description[r] == "-" || !is_listed(r)) continue
        if (kinds[r] == "*") {
            for (worst = r; workload[r + 1] == workload[r] && kinds[r + 1] == "*";)
                if (to_best(++r, subject) > to_best(worst, subject)) worst = r
            compare(worst, description[r] ", at its worst: " size_of(worst), subject, best_peer(worst))
            continue
        }
        compare(r, description[r], subject, best_peer(r))
        for (a = 2; is_time(r) && a <= allocator_count; a++)
            if (!is_peer(allocators[a]) && (r, allocators[a]) in median)
                compare(r, "The same, as `" allocators[a] "`", allocators[a], subject)
    }
    add_means()
    flush(2)
}

function print_wide(    line, a, r, name) {
    line = "Figure\tUnit\tRatio"
    for (a = 1; a <= allocator_count; a++) line = line OFS allocators[a]
    add(line)
    for (r = 1; r <= row_count; r++) {
        if (kinds[r] == "*" && description[r] == "-") continue
        line = workload[r] " " (kinds[r] == "*" ? size_of(r) : figure[r]) OFS unit[r] OFS shown_ratio(to_best(r, subject))
        for (a = 1; a <= allocator_count; a++) {
            name = allocators[a]
            line = line OFS shown(r, name) ((r, name) in spread ? sprintf(" ±%.1f%%", spread[r, name]) : "")
        }
        add(line)
    }
    add_means()
    flush(2)
}

function print_regrets(    order, count, n, r, peers_ran) {
    add("Program\tName\tTime ÷ glibc\tPeak ÷ glibc\tCPU s\tPeak MiB\tglibc's MiB")
    count = rank_regrets(order)
    for (n = 1; n <= count; n++) {
        r = order[n]
        peers_ran += is_listed(r)
        add(description[r] OFS "`" workload[r] "`" OFS shown_ratio(ratio(r, subject, baseline())) OFS \
            shown_ratio(ratio(r + 1, subject, baseline())) OFS shown(r, subject) OFS \
            shown(r + 1, subject) OFS shown(r + 1, baseline()))
    }
    flush(2)
    if (peers_ran) { print ""; print_narrow() }
}

END {
    subject_heading = subject == "shale" ? "Shale" : subject
    if (form == "wide") print_wide()
    else if (form == "regrets") print_regrets()
    else print_narrow()
}
