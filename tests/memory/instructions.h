/* Counts the instructions of a few calls, which unlike their time does not follow the machine. */
#ifndef MEMORY_INSTRUCTIONS_H
#define MEMORY_INSTRUCTIONS_H

#include "child_process.h"

#include <sys/ptrace.h>

/* In a child, so that this heap stays as it is: calls `prepare`, and steps through `body`. Stepping
 * is slow, and so it gives up at `most`. What the kernel does for a system call counts as one
 * instruction. */
static inline size_t instructions_in(void (*prepare)(size_t), size_t argument, void (*body)(void),
                                     size_t most) {
    const pid_t child = fork_plainly();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(STATUS_SKIPPED);
        prepare(argument);
        raise(SIGSTOP);
        body();
        _exit(0);
    }
    int status;
    size_t count = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    for (; WIFSTOPPED(status) && count < most; count++) {
        REQUIRE(count == 0 || WSTOPSIG(status) == SIGTRAP);
        REQUIRE(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0);
        REQUIRE(waitpid(child, &status, 0) == child);
    }
    if (WIFSTOPPED(status)) {
        kill(child, SIGKILL);
        wait_for(child);
    } else if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_SKIPPED) {
        skip_because("this machine forbids ptrace");
    } else {
        REQUIRE(status == 0);
    }
    printf("With %zu: %zu instructions\n", argument, count);
    fflush(stdout);
    return count;
}

#endif
