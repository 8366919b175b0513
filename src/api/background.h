/* The optional thread that purges the memory of a process that has gone idle. */
#ifndef SHALE_API_BACKGROUND_H
#define SHALE_API_BACKGROUND_H

#include "base/compiler.h"

/* Starts the thread if the setting is on and none is running. False if it cannot start. This takes
 * libc's locks, so it is never called from inside an allocation. */
INTERNAL bool background_follow_setting(void);

#endif
