# shellcheck shell=sh disable=SC2154,SC2016
# Sourced by bench/run: writes the data file, and draws the tables and pictures from it alone.
#
# The data file begins with comments that describe the run. Then come a heading and the results.

data=$here/results/all.tsv

print_data() {
    sed '/^#/d' "$data" | sed 1d
}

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

draw_group() {
    picture=$here/results/$1.svg
    report picture "$1" "$scratch/order" "$scratch/data" >"$scratch/picture"
    report narrow "$1" "$scratch/order" "$scratch/data" >"$scratch/table"
    if [ -s "$scratch/picture" ]; then
        cp "$scratch/picture" "$picture"
        printf '![%s](results/%s.svg)\n\n' "$(sed -n 's|<title>\(.*\)</title>|\1|p' "$picture")" "$1"
        sed 's/  */ /g; s/----*/---/g' "$scratch/table"
    else
        rm -f "$picture"
        echo "Not measured: \`bench/run --publish $1\`."
    fi >"$scratch/section"
    fill_in "$1" "$scratch/section"
}

# print_ratio GROUP PATTERN LABEL: the last column of the first row that matches.
print_ratio() {
    report narrow "$1" "$scratch/order" "$scratch/data" | awk -F ' *[|] *' -v pattern="$2" \
        -v label="$3" '$0 ~ pattern { gsub(/[*]/, ""); print "| " label " | " $(NF - 1) " |"; exit }'
}

print_summary() {
    printf '| Under 1 is a win | Shale ÷ the best peer |\n|---|--:|\n'
    print_ratio link 'CPU s' "LLD's ThinLTO link: CPU time, one against one"
    print_ratio link '16 jobs: peak' 'The same with 16 jobs: peak memory'
    print_ratio servers 'mean.*memory' 'Idle servers: memory, mean'
    print_ratio real 'mean.*time' 'Real programs: CPU time, one against one, mean'
    print_ratio real 'mean.*memory' 'The same: peak memory, mean'
    print_ratio map 'mean.*time' 'Blocks of 16 bytes to 8 MiB: CPU time, mean'
}

redraw() {
    [ -f "$data" ] || die "there is no $data; a full run writes it"
    print_data >"$scratch/data"
    { echo "$default_allocators" | xargs -n 1 && cut -f 3 "$scratch/data"; } | awk -F '\t' '
        FILENAME == ARGV[1] { present[$3]; next }
        $1 in present && !seen[$1]++ { print $1 "\t" }' "$scratch/data" - >"$scratch/order"
    sed -n 's/^#/-/p' "$data" >"$scratch/section"
    fill_in machine "$scratch/section"
    for group in $(cut -f 1 "$scratch/catalogue" | uniq); do draw_group "$group"; done
    print_summary >"$scratch/section"
    fill_in summary "$scratch/section"
    say "drew bench/README.md and its pictures from bench/results/all.tsv"
}

# The data file has one description, so a part may only join results that it also describes.
require_same_machine() {
    [ -f "$data" ] && [ -n "$selection" ] && ! is_named all || return 0
    describe_machine | sed -n 's/^-/#/; /^# Programs/!p' | grep -vxF -f "$data" >&2 || return 0
    die "$data describes another machine or other peers than the above; publish a full run"
}

# Replaces the chosen workloads in the data file by their stored results, on the present contenders.
publish() {
    stale=$(awk -F '\t' -v stamp="$(cksum <"$binaries/libshale.so")" '
        FILENAME == ARGV[1] { chosen[$2]; next }
        $1 in chosen && $2 == "shale" && $3 != stamp { print $1 }' "$scratch/chosen" "$results.stamps")
    [ -z "$stale" ] || say "measured on another build of Shale: $(echo "$stale" | xargs)"
    if [ -f "$data" ]; then print_data; fi >"$scratch/data"
    mkdir -p "$here/results"
    {
        describe_machine | sed 's/^-/#/'
        printf 'workload\tfigure\tallocator\tround\tvalue\n'
        awk -F '\t' '
            FILENAME == ARGV[1] { if (!($2 in rows)) order[++count] = $2; rows[$2] = ""; next }
            FILENAME == ARGV[2] { chosen[$2]; next }
            FILENAME == ARGV[3] { present[$1]; next }
            FILENAME == ARGV[4] ? !($1 in chosen) : $1 in chosen && $3 in present {
                rows[$1] = rows[$1] $0 "\n"
            }
            END { for (n = 1; n <= count; n++) printf "%s", rows[order[n]] }
        ' "$scratch/catalogue" "$scratch/chosen" "$scratch/versions" "$scratch/data" "$results"
    } >"$scratch/published"
    cp "$scratch/published" "$data"
    redraw
    for name in $(plug_ins); do
        if is_named "$name" && [ -f "$results.$name.md" ]; then fill_in "$name" "$results.$name.md"; fi
    done
}
