/* What stands in for _exit. */
#ifndef SHALE_OBSERVE_LINUX_SUDDEN_EXIT_H
#define SHALE_OBSERVE_LINUX_SUDDEN_EXIT_H

#include "base/compiler.h"

/* Calls the hook from os_on_sudden_exit, if there is one, and ends the process. */
INTERNAL _Noreturn void exit_after_hook(int status);

#endif
