# shellcheck shell=sh disable=SC2154,SC2016
# Sourced by bench/run: writes a group's data file, and draws its table and picture from that alone.
#
# A data file begins with comments that describe the run. Then come a heading and the figures.

# fill_in NAME FILE: puts the file between <!-- begin NAME --> and <!-- end NAME --> in the pages.
fill_in() {
    for page in "$root/README.md" "$here"/*.md "$here"/*/*.md; do
        grep -qxF "<!-- begin $1 -->" "$page" || continue
        grep -qxF "<!-- end $1 -->" "$page" || die "$page lacks the line <!-- end $1 -->"
        rewrite "$page" awk -v name="$1" '
            FILENAME == ARGV[1] { text = text $0 "\n"; next }
            $0 == "<!-- end " name " -->" { inside = 0 }
            !inside
            $0 == "<!-- begin " name " -->" { inside = 1; printf "\n%s\n", text }' "$2" "$page"
    done
}

# Draws $group.
draw_group() {
    data=$here/results/$group.tsv
    if [ -f "$data" ]; then
        read_figures plots "$picture" "$data" >"$scratch/columns"
        # The regrets are dots too, with other columns.
        LC_ALL=C.UTF-8 gnuplot -d -e "data = '$scratch/columns'; heading = '$title'" "$here/report/style.gp" \
            "$here/report/$(echo "$picture" | sed s/regrets/dots/).gp" >"$scratch/picture" ||
            die "gnuplot cannot draw $data"
        cp "$scratch/picture" "$here/results/$group.svg"
        printf '![%s](results/%s.svg)\n\n' "$title" "$group"
        read_figures tables "$table" "$data" | sed 's/  */ /g; s/----*/---/g'
        echo
        sed -n 's/^# Measured: /Measured on /p; s/^# \(Machine: \)/\1/p; s/^# Note: //p' "$data"
        echo "[The data](results/$group.tsv) has every allocator, with ranges and versions."
    else
        echo "Not measured: \`bench/run --publish $group\`."
    fi >"$scratch/section"
    fill_in "$group" "$scratch/section"
}

# print_ratio GROUP PATTERN LABEL: the last column of the first row that matches.
print_ratio() {
    [ -f "$here/results/$1.tsv" ] || return 0
    choose_group "$1"
    read_figures tables narrow "$here/results/$1.tsv" | awk -F ' *[|] *' -v pattern="$2" -v label="$3" \
        '$0 ~ pattern && !found++ { gsub(/[*]/, ""); print "| " label " | " $(NF - 1) " |" }'
}

print_summary() {
    printf '| Under 1 is a win | Shale ÷ the best peer |\n|---|--:|\n'
    print_ratio link 'CPU s' "LLD's ThinLTO link: CPU time"
    print_ratio link '16 jobs: peak' 'The same with 16 jobs: peak memory'
    print_ratio servers 'mean.*held' 'Idle servers: memory, mean'
    print_ratio servers 'mean.*silent' 'The same when silence follows the load at once'
    print_ratio tails 'Redis.*grow' 'Redis while it grows: 99.9th percentile of latency'
    print_ratio real 'mean.*time' 'Real programs: CPU time, mean'
    print_ratio real 'mean.*peak' 'The same: peak memory, mean'
    print_ratio map 'mean.*time' 'Blocks of 16 bytes to 8 MiB: CPU time, mean'
}

# Draws the chosen groups, and the summary.
redraw() {
    command -v gnuplot >/dev/null || have_packages gnuplot-nox || die "drawing needs gnuplot"
    for name in $(chosen_groups); do
        choose_group "$name"
        draw_group
    done
    print_summary >"$scratch/section"
    fill_in summary "$scratch/section"
    say "drew bench/README.md and its pictures from bench/results"
}

# The stored results may be older than this run, or come from one with other allocators.
warn_of_stale_results() {
    while IFS=$tab read -r group workload; do
        choose_field
        stale=$(print_stamps | grep -vxF -f "$results.stamps" | cut -f 2 | xargs)
        [ -z "$stale" ] || say "$workload has no result from the present library of: $stale"
    done <"$scratch/chosen"
}

# Replaces each chosen group's data file by its stored results, on the present contenders.
publish() {
    warn_of_stale_results
    mkdir -p "$here/results"
    for name in $(chosen_groups); do
        choose_group "$name"
        summarise_group "$scratch/versions" >"$scratch/figures"
        if [ "$(head -n 1 "$scratch/figures" | cut -f 3)" != shale ]; then
            say "the group $group has no result on Shale, so its published data stays"
            continue
        fi
        {
            describe_group | sed 's/^/# /'
            printf 'workload\tfigure\tallocator\tmedian\tleast\tmost\trounds\n'
            cat "$scratch/figures"
        } >"$here/results/$group.tsv"
    done
    redraw
    for name in $(plug_ins); do
        if is_named "$name" && [ -f "$results.$name.md" ]; then fill_in "$name" "$results.$name.md"; fi
    done
}
