/* The rings in which freed blocks wait. Each block that comes in displaces the oldest.
 *
 * A slot holds 0, or a block's address with a note above it. It changes only atomically, with
 * acquire and release, and whoever takes a block out owns it. So threads may share a ring, any may
 * empty all of them, and nothing needs doing when a thread ends or the process forks. Threads that
 * share a cursor may both get one slot, which only shortens a stay. */
#ifndef SHALE_MODES_RING_H
#define SHALE_MODES_RING_H

#include "os/checkers.h"
#include "pages/page_map.h"

/* A checker sees a use after free only in a ring, and its user is not counting cache misses. */
#define RING_SCALE (CHECKERS_BUILT_IN ? 16 : 1)

#define NOTE_SHIFT 48
_Static_assert(ADDRESS_LIMIT >> NOTE_SHIFT == 1, "a note lies above any address");

typedef _Atomic uintptr_t ring_slot;

ALWAYS_INLINE uintptr_t exchange_slot(ring_slot *slot, const char *block, size_t note) {
    return atomic_exchange_explicit(slot, (uintptr_t)block | note << NOTE_SHIFT,
                                    memory_order_acq_rel);
}

ALWAYS_INLINE char *block_in_slot(uintptr_t content) {
    return (char *)(content % ADDRESS_LIMIT);
}

/* Looks first, so that a ring that was never used does not become resident. */
static inline uintptr_t vacate_slot(ring_slot *slot) {
    return atomic_load_explicit(slot, memory_order_relaxed) == 0 ? 0 : exchange_slot(slot, NULL, 0);
}

#endif
