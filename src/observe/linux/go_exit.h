/* Reports from programs in Go. */
#ifndef SHALE_OBSERVE_LINUX_GO_EXIT_H
#define SHALE_OBSERVE_LINUX_GO_EXIT_H

#include "base/compiler.h"

/* If the executable is a Go program, makes it end through exit_after_hook. It must not have begun
 * to run. */
INTERNAL void redirect_go_exit(void);

#endif
