# shellcheck shell=sh
# What the scripts of this suite share. Moves to an empty folder. $subject is the program observed.

folder=$(mktemp -d)
started=
trap '[ -z "$started" ] || kill -KILL "$started" 2>/dev/null || true; rm -rf "$folder"' EXIT
cd "$folder" || exit

fail() {
    echo "failed: $*"
    tail -n 30 ./*.txt
    exit 1
}

has() {
    grep -Eq -e "$1" "$2" || fail "$2 does not match $1"
}

same() {
    [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# Reads profile $1, for the figure $2 and less profile $3, into top.txt.
read_profile() {
    go tool pprof -top -nodefraction=0 -unit=B "-sample_index=${2:-inuse_space}" ${3:+"-diff_base=$3"} \
        "${subject:?}" "$1" >top.txt 2>pprof.txt || fail "pprof cannot read $1"
}

# Function $1 has $2, within 10%: in itself or, if $3 is "cumulative", with what it calls.
holds() {
    awk -v name="$1" -v wanted="$2" -v column="$([ "${3-}" = cumulative ] && echo 4 || echo 1)" '
        $6 == name || index($6, name ".") == 1 { found += $column }
        END { exit !(found >= 0.9 * wanted && found <= 1.1 * wanted) }' top.txt ||
        fail "$1 does not have $2"
}

# The JSON in file $2 satisfies the condition $1.
json_has() {
    jq -e "$1" "$2" >/dev/null || fail "$2 does not have $1"
}

# shellcheck disable=SC2034
mib=1048576
