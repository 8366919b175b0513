# shellcheck shell=sh disable=SC2154,SC2034
# Sourced by bench/run: the ThinLTO link.

googletest=/usr/src/googletest
link_sources="googletest/src/gtest-all googlemock/src/gmock-all googlemock/src/gmock_main
    googletest/test/googletest-port-test googletest/test/googletest-filepath-test
    googlemock/test/gmock-cardinalities_test googlemock/test/gmock-nice-strict_test"

# with_googletest_flags COMMAND...
with_googletest_flags() {
    "$@" -I$googletest/googletest -I$googletest/googletest/include \
        -I$googletest/googlemock -I$googletest/googlemock/include
}

# Compiles the input once. lld is measured without the compiler's driver, so the driver's arguments
# for it are kept in a response file. The link on glibc is what every other must reproduce.
prepare_link() {
    [ ! -f "$build/thinlto/expected" ] || return 0
    say "compiling the ThinLTO input, once"
    mkdir -p "$build/thinlto" || return
    for source in $link_sources; do
        with_googletest_flags clang++-19 -O2 -g -flto=thin -c "$googletest/$source.cc" \
            -o "$build/thinlto/${source##*/}.o" || return
    done
    clang++-19 -O2 -flto=thin -fuse-ld=lld -### "$build"/thinlto/*.o 2>&1 |
        sed -n '$s/^ *"[^"]*" //p' | sed 's/"-o" "a.out"//' >"$build/thinlto/arguments"
    ld.lld-19 "@$build/thinlto/arguments" -o "$build/thinlto/expected"
}

run_link() {
    need clang++-19 clang-19 && need ld.lld-19 lld-19 && need $googletest googletest || return 0
    prepare_link || die "cannot prepare the ThinLTO input"
    if [ "$workload" = link-1 ]; then jobs=1; else jobs=16; fi
    set -- ld.lld-19 "@$build/thinlto/arguments" "--threads=$jobs" "--thinlto-jobs=$jobs" \
        -o "$scratch/linked.{}"
    case $workload in
    link-1) measure pairs 1 "$@" ;;
    link-16) measure alternate 1 "$@" ;;
    link-calls)
        need strace strace || return 0
        measure_own alternate 1 "$workloads/count-system-calls" "$scratch/calls.{}" \
            brk,mmap,munmap,mremap,mprotect,madvise,process_madvise "$@"
        ;;
    esac
    for linked in "$scratch"/linked.*; do
        if [ -f "$linked" ] && ! cmp -s "$linked" "$build/thinlto/expected"; then
            name=${linked##*/linked.}
            say "$workload: the output on ${name%.*} differs from glibc's"
            printf '%s\tfailed\t%s\t1\t1\n' "$workload" "${name%.*}" >>"$scratch/measured"
            failed="$failed $workload"
        fi
        rm -f "$linked"
    done
}
