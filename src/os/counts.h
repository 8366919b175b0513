/* How often the memory back end has gone to the OS. Each count is one request, which may take more
 * than one system call. They order nothing, so they are relaxed. */
#ifndef SHALE_OS_COUNTS_H
#define SHALE_OS_COUNTS_H

#include "base/compiler.h"

enum os_call {
    OS_CALL_MAP,    /* os_reserve, os_map and os_remap. */
    OS_CALL_COMMIT, /* os_commit and os_make_huge. */
    OS_CALL_PURGE,  /* os_purge, os_discard and what prepares them. */
    OS_CALL_UNMAP,  /* os_unreserve and os_unmap. */
    OS_CALL_KINDS
};

INTERNAL _Alignas(CACHE_LINE) _Atomic uint64_t os_call_counts[CACHE_LINE / sizeof(uint64_t)];

static inline void os_count(enum os_call kind) {
    atomic_fetch_add_explicit(&os_call_counts[kind], 1, memory_order_relaxed);
}

#endif
