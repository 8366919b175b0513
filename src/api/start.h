/* Start-up. Shale works from static data alone, so the first call may come at any time. */
#ifndef SHALE_API_START_H
#define SHALE_API_START_H

#include "base/compiler.h"

/* Set with release once the options are in place. */
INTERNAL _Atomic bool heap_started;

INTERNAL void heap_start_now(void);

/* Every slow path begins with this. */
static inline void heap_start(void) {
    if (UNLIKELY(!atomic_load_explicit(&heap_started, memory_order_acquire)))
        heap_start_now();
}

#endif
