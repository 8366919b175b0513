/* The calls that set a signal's handler. They change nothing unless the guard is on: see
 * os/linux/fault.c. Strict ISO C programs know `signal` by the last name. */
#include "os/linux/fault.h"
#include "override/linux/hidden.h"

static _Atomic procedure next_sigaction, next_signal, next_strict_signal;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own are reserved. */
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return fault_sigaction(hidden_by_shale(&next_sigaction, "sigaction"), number, action, old);
}

plain_handler signal(int number, plain_handler handler) {
    return fault_signal(hidden_by_shale(&next_signal, "signal"), number, handler);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

plain_handler strict_signal(int number, plain_handler handler) __asm__("__sysv_signal");

plain_handler strict_signal(int number, plain_handler handler) {
    return fault_signal(hidden_by_shale(&next_strict_signal, "__sysv_signal"), number, handler);
}
