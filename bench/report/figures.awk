# Reads CATALOGUE and then FIGURES, as summarise.awk prints them, for tables.awk and plots.awk.
# A row is one figure of one workload. The first allocator is the subject, which is usually Shale.
BEGIN { FS = OFS = "\t" }
FILENAME == ARGV[1] { units[$2, $3] = $4; descriptions[$2, $3] = $5; next }
/^#/ || $1 == "workload" { next }
!(($1, $2) in row_of) {
    kind = $2 ~ /^[0-9]/ ? "*" : $2
    if (!(($1, kind) in units)) next
    r = row_of[$1, $2] = ++row_count
    workload[r] = $1; figure[r] = $2; kinds[r] = kind
    unit[r] = units[$1, kind]; description[r] = descriptions[$1, kind]
}
!($3 in known) { known[$3]; allocators[++allocator_count] = $3; subject = allocators[1] }
{ r = row_of[$1, $2]; entrants[r]++ }
$4 == "failed" { failed[r, $3] }
$4 ~ /^[0-9]/ { median[r, $3] = $4 + 0; if ($7 > 1 && $4 > 0) spread[r, $3] = 50 * ($6 - $5) / $4 }

function is_peer(name) { return name != subject && name !~ /^(shale|control$)/ }

# Where no peer ran, the best of Shale's other builds or modes.
function best_peer(r,    best) {
    best = least_among(r, 1)
    return best != "" ? best : least_among(r, 0)
}

function least_among(r, peers,    a, name, best) {
    for (a = 2; a <= allocator_count; a++) {
        name = allocators[a]
        if (is_peer(name) == peers && (r, name) in median && (best == "" || median[r, name] < median[r, best]))
            best = name
    }
    return best
}

# 0 if either has no figure.
function ratio(r, name, rival) {
    return (r, name) in median && (r, rival) in median && median[r, rival] > 0 ? median[r, name] / median[r, rival] : 0
}

function size_of(r) {
    if (figure[r] + 0 < 1024) return figure[r] " B"
    return figure[r] + 0 < 1048576 ? figure[r] / 1024 " KiB" : figure[r] / 1048576 " MiB"
}

# Fills `order` with the rows of CPU time, the worst first, and returns their count. Each is followed
# by its program's peak. Any allocator costs a small program a little, so 2 MiB of that are forgiven.
function rank_regrets(order,    r, count, badness, peak, n) {
    for (r = 1; r <= row_count; r++) {
        if (figure[r] != "cpu") continue
        peak = ratio(r + 1, subject, baseline()) ? (median[r + 1, subject] - 2) / median[r + 1, baseline()] : 0
        badness[r] = (r, subject) in failed ? 1e9 : ratio(r, subject, baseline())
        if (peak > badness[r]) badness[r] = peak
        for (n = count++; n > 0 && badness[order[n]] < badness[r]; n--) order[n + 1] = order[n]
        order[n + 1] = r
    }
    return count
}

function baseline() { return "glibc" in known ? "glibc" : allocators[2] }
