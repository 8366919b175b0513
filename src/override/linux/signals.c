/* The calls that set a signal's handler. They change nothing unless the guard is on: see
 * os/linux/fault.c. */
#include "os/linux/fault.h"
#include "override/linux/hidden.h"

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's own are reserved. */
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    static _Atomic procedure next;
    return fault_sigaction(hidden_by_shale(&next, "sigaction"), number, action, old);
}

#define DEFINE_SIGNAL_CALL(label, name)                                                            \
    plain_handler own_##label(int number, plain_handler handler) __asm__(name);                    \
    plain_handler own_##label(int number, plain_handler handler) {                                 \
        static _Atomic procedure next;                                                             \
        return fault_signal(hidden_by_shale(&next, name), number, handler);                        \
    }
EACH_SIGNAL_CALL(DEFINE_SIGNAL_CALL)
