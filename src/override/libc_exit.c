/* Programs that skip their exit handlers, as LLD and some shells do, still get the report and the
 * profiles that were asked for. Otherwise these two only pass the call on. */
#include "api/statistics.h"
#include "os/linux.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Weak, so that a static program does not gain the dynamic loader. */
#pragma weak dlsym

/* libc's _exit, or that of another library that wraps it. Looked up early: _exit may be called from
 * a signal handler. */
static union {
    void *symbol;
    void (*call)(int status);
} next_exit;

OS_CONSTRUCTOR(find_next_exit) {
    if (dlsym != NULL && getauxval(AT_BASE) != 0)
        next_exit.symbol = dlsym(RTLD_NEXT, "_exit");
}

static _Noreturn void exit_at_once(int status) {
    statistics_at_sudden_exit();
    if (next_exit.symbol != NULL)
        next_exit.call(status);
    for (;;)
        linux_call(SYS_exit_group, (uintptr_t)status, 0, 0, 0, 0);
}

__attribute__((weak)) void _exit(int status) {
    exit_at_once(status);
}

__attribute__((weak)) void _Exit(int status) {
    exit_at_once(status);
}
