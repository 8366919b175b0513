# shellcheck shell=sh
# Shared by the suites that make builds of their own. Sourced with the scratch folder in $1.
# shellcheck disable=SC2034 # The suites use these.
{
    here=$(cd "$(dirname "$0")" && pwd)
    root=$(cd "$here/../.." && pwd)
    scratch=$(mkdir -p "${1:?Usage: run SCRATCH-FOLDER}" && cd "$1" && pwd)
    jobs=${JOBS:-2}
}
passed=0
failed=0

# Usage: step DESCRIPTION COMMAND...
# Runs the command under `set -e`, which a condition would suspend, and shows its output if it fails.
step() {
    description=$1
    shift
    set +e
    (
        set -ex
        "$@"
    ) >"$scratch/step.log" 2>&1
    status=$?
    set -e
    if [ "$status" -eq 0 ]; then
        passed=$((passed + 1))
        echo "ok    $description"
    else
        failed=$((failed + 1))
        echo "FAIL  $description"
        tail -n 25 "$scratch/step.log" | sed 's/^/      /'
    fi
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

finish() {
    echo "$passed passed, $failed failed"
    [ "$failed" -eq 0 ]
}
