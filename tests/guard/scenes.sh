#!/bin/sh
# Usage: scenes.sh SCENE SUBJECT
# Runs the subject in an empty folder, and reads Shale's report as a user would, with addr2line.
set -eu

subject=$2
# shellcheck source=../observe/checks.sh
. "$(dirname "$0")/../observe/checks.sh"
# shellcheck disable=SC3045 # Every shell has it.
ulimit -c 0
aborted=134 faulted=139

# Runs scene $2 with the settings that follow. It must end with status $1.
ends() {
    wanted=$1 scene=$2 status=0
    shift 2
    (exec env "$@" "$subject" "$scene" >output.txt 2>report.txt) || status=$?
    same "$status" "$wanted"
}

# The stack under the heading $1 begins with the functions in $2.
stack() {
    names=$(sed -n "/^  $1:\$/,/:\$/s/^    #[0-9]* \(.*\)+\(0x[0-9a-f]*\)\$/\1 \2/p" report.txt |
        while read -r module offset; do addr2line -f -e "$module" "$offset" | sed 's/\..*//; q'; done | xargs)
    case "$names " in "$2 "*) ;; *) fail "$1: expected $2, got $names" ;; esac
}

caught_use_after_free() {
    has '^shale: use after free: 0x[0-9a-f]+, in a block of 48 bytes$' report.txt
    same "$(grep -c '^shale: ' report.txt)" 1
    stack 'accessed at' 'read_record use_after_free main'
    stack 'allocated at' 'make_record use_after_free main'
    stack 'freed at' 'drop_record use_after_free main'
}

case $1 in
use_after_free)
    for other in SHALE_HARDEN=0 SHALE_HARDEN=1 SHALE_PROFILE=heap; do
        ends $faulted use_after_free SHALE_GUARD=1 $other
        caught_use_after_free
    done
    ;;
overflow)
    ends $faulted overflow SHALE_GUARD=1
    has '^shale: heap overflow: 0x[0-9a-f]+000, in a block of 48 bytes$' report.txt
    has '^  the block starts at 0x[0-9a-f]+fd0$' report.txt
    stack 'accessed at' 'read_record overflow main'
    stack 'allocated at' 'make_record overflow main'
    same "$(grep -c 'freed at' report.txt)" 0
    ;;
padding)
    ends $aborted padding SHALE_GUARD=1
    has '^shale: heap overflow: 0x[0-9a-f]+, in a block of 41 bytes$' report.txt
    stack 'detected at' 'drop_record overflow_padding main'
    stack 'allocated at' 'make_record overflow_padding main'
    ;;
double_free)
    ends $aborted guarded_twice SHALE_GUARD=1
    has '^shale: double free: 0x[0-9a-f]+, in a block of 41 bytes$' report.txt
    stack 'detected at' 'free_guarded_twice main'
    stack 'allocated at' 'make_record free_guarded_twice main'
    stack 'freed at' 'drop_record free_guarded_twice main'
    ;;
off)
    ends 0 correct
    same "$(cat output.txt report.txt)" 0
    ends 0 use_after_free SHALE_GUARD=1 SHALE_DISABLE=1
    ;;
correct)
    for other in SHALE_PROFILE=off SHALE_PROFILE=heap; do
        ends 0 correct SHALE_GUARD=1 $other
        same "$(cat report.txt)" ""
        guarded=$(cat output.txt)
        [ $((guarded > 120 && guarded < 400)) = 1 ] || fail "$guarded of 2,000,000 were guarded"
    done
    ;;
wrapper | fork)
    ends 0 "$1" SHALE_GUARD=1
    ;;
handlers)
    ends 0 handlers
    ends $faulted handlers SHALE_GUARD=1
    same "$(cat output.txt)" handled
    caught_use_after_free
    ;;
crash_reporter)
    ends $faulted crash_reporter SHALE_GUARD=1
    caught_use_after_free
    cmp output.txt report.txt || fail "the handler did not find the report"
    ;;
other_faults)
    for scene in wild raise; do
        ends $faulted $scene SHALE_GUARD=1
        same "$(cat report.txt)" ""
    done
    (trap '' SEGV && SHALE_GUARD=1 exec "$subject" raise) || fail "an ignored signal ended it"
    ;;
misuse)
    for mode in 0 1; do
        ends $aborted twice SHALE_HARDEN=$mode
        has '^shale: double free: 0x[0-9a-f]+, in a block of [0-9]+ bytes$' report.txt
        stack 'detected at' 'free_twice main'
        cmp output.txt report.txt || fail "the abort message is not the report"
    done
    ;;
sampled_misuse)
    for mode in 0 1; do
        for scene in twice inside; do
            ends $aborted $scene SHALE_HARDEN=$mode SHALE_PROFILE=heap
            stack 'detected at' "free_$scene main"
            stack 'the last sampled block there was allocated at' "make_record free_$scene main"
        done
    done
    ;;
go)
    # Go turns a fault in its own code into a panic, and prints its stacks for one in C code.
    cat >crash.go <<'END'
package main

// static void crash(void) { *(volatile int *)8 = 1; }
import "C"

func follow(pointer *int) int {
	defer func() { println("recovered", recover() != nil) }()
	return *pointer
}

func main() {
	println(follow(nil))
	C.crash()
}
END
    go build -o crash crash.go
    status=0
    SHALE_GUARD=1 SHALE_STATS=1 LD_PRELOAD=$subject ./crash 2>report.txt || status=$?
    same $status 2
    has '^recovered true$' report.txt
    has '^main\._Cfunc_crash' report.txt
    has '^shale: heap of crash' report.txt
    ;;
versions)
    objdump -T "$subject" >imports.txt
    has GLIBC_2 imports.txt
    same "$(grep -c GLIBC_PRIVATE imports.txt)" 0
    ;;
jvm)
    # The JVM handles faults as it runs, and writes its own report only if it knows of no other handler.
    cat >Crash.java <<'END'
public class Crash {
    public static void main(String[] arguments) throws Exception {
        int caught = 0;
        for (int i = 0; i < 300000; i++)
            try { (i % 50000 == 49999 ? null : arguments).hashCode(); }
            catch (NullPointerException expected) { caught++; }
        System.out.println("caught " + caught);
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((sun.misc.Unsafe)field.get(null)).putLong(0, 0);
    }
}
END
    status=0
    SHALE_GUARD=1 LD_PRELOAD=$subject java Crash.java >output.txt 2>report.txt || status=$?
    same $status $aborted
    has '^caught 6$' output.txt
    has 'SIGSEGV' hs_err_pid*.log
    has 'libshale' hs_err_pid*.log
    ;;
*) fail "there is no scene $1" ;;
esac
