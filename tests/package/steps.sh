# shellcheck shell=sh
# Shared by the suites that make builds of their own. A script that sources this takes a scratch
# folder, and then either --list or the one step to run. CTest runs the listed steps in order.
# shellcheck disable=SC2034 # The suites use these.
{
    wanted_step=${2:?Usage: $0 SCRATCH-FOLDER --list|STEP}
    here=$(cd "$(dirname "$0")" && pwd)
    root=$(cd "$here/../.." && pwd)
    scratch=$(mkdir -p "$1" && cd "$1" && pwd)
    native=${TEST_BUILD:-$root/build}
    jobs=${JOBS:-2}
}

# Usage: step DESCRIPTION COMMAND...
step() {
    if [ "$wanted_step" = --list ]; then
        echo "$1"
    elif [ "$wanted_step" = "$1" ]; then
        shift
        set -ex
        "$@"
        exit
    fi
}

# A step that only `tests/run --full` runs.
full_step() {
    description="full: $1"
    shift
    step "$description" "$@"
}

# Usage: fails_with TEXT COMMAND...
# The command must fail and print the text, in which CMake may have wrapped lines.
fails_with() {
    text=$1
    shift
    if "$@" >"$scratch/failure.log" 2>&1; then
        echo "This should have failed: $*"
        return 1
    fi
    cat "$scratch/failure.log"
    tr -s '\n ' ' ' <"$scratch/failure.log" | grep -Fq -e "$text"
}

# Usage: lacks PATTERN FILE...
lacks() {
    found=0
    grep -E -e "$@" || found=$?
    [ "$found" -eq 1 ]
}

# Comes after the last step.
finish() {
    [ "$wanted_step" = --list ] || { echo "There is no step '$wanted_step'." >&2 && exit 2; }
}
