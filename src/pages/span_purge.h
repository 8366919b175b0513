/* Giving free units back to the OS. A purger claims them exactly as an allocation does. */
#ifndef SHALE_PAGES_SPAN_PURGE_H
#define SHALE_PAGES_SPAN_PURGE_H

#include "base/compiler.h"

/* Purges at least `size` bytes of retained units, if there are so many. Returns how many. */
INTERNAL size_t span_purge(size_t size);

/* Unmaps every granule that is wholly free: purging returns neither address space nor, on Linux,
 * commit charge. */
INTERNAL void span_unreserve(void);

#endif
