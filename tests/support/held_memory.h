/* Held memory, by the benchmarks' own measure. Unlike RSS, it counts the whole of a huge page that
 * was purged in part and that the kernel has not split. */
#ifndef TEST_HELD_MEMORY_H
#define TEST_HELD_MEMORY_H

#include "../../bench/programs/held.h"

#include <stdio.h>

static inline size_t held(void) {
    return held_bytes(0);
}

static inline void say_if_held_is_rss(void) {
    if (!held_is_measurable()) {
        puts("Measuring held memory needs root: RSS stands in for it.");
        fflush(stdout);
    }
}

#endif
