/* libc's calls that set a signal's handler, as the program must see them once os_on_fault has been
 * called. Each goes through `next`, which is the function that the program would have reached. */
#ifndef SHALE_OS_LINUX_FAULT_H
#define SHALE_OS_LINUX_FAULT_H

#include "os/linux/symbols.h"

#include <signal.h>

typedef void (*plain_handler)(int);

/* The calls that take such a handler and return the old one. */
#define EACH_SIGNAL_CALL(DO)                                                                       \
    DO(signal, "signal")                                                                           \
    DO(strict_signal, "__sysv_signal")                                                             \
    DO(sysv_signal, "sysv_signal")                                                                 \
    DO(bsd_signal, "bsd_signal")                                                                   \
    DO(ssignal, "ssignal")                                                                         \
    DO(sigset, "sigset")

INTERNAL int fault_sigaction(procedure next, int number, const struct sigaction *action,
                             struct sigaction *old);
INTERNAL plain_handler fault_signal(procedure next, int number, plain_handler handler);

#endif
