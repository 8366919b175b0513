/* Watched blocks: small ones whose free must miss. The page map gives no bin for a unit that has
 * one, or whose slab is draining. A word for each unit holds those reasons:
 *
 *   bit 15      bit 14     bits 0-13
 *   restoring   draining   how many watched blocks start in the unit
 *
 * Only a thread that has swapped that word from 0 to `restoring` gives the bin back, and no watch
 * begins meanwhile. So a unit never has a bin while it has a watched block. */
#ifndef SHALE_CORE_WATCH_H
#define SHALE_CORE_WATCH_H

#include "core/entry.h"

enum { WATCH_DRAINING = 1 << 14, WATCH_RESTORING = 1 << 15 };

/* For a unit of a slab that is being made, or, with a bin of 0, that has died. */
static inline void watch_reset(struct leaf *leaf, size_t unit, size_t bin) {
    atomic_store_explicit(&granule_at(leaf, unit)->watches[unit % GRANULE_UNITS], 0,
                          memory_order_relaxed);
    atomic_store_explicit(&leaf->bins[unit], (uint8_t)bin, memory_order_relaxed);
}

/* The class of an aligned address that would have a bin but for a watch, or else 0. */
ALWAYS_INLINE size_t watch_hidden_bin(struct leaf *leaf, const void *address) {
    struct granule *const granule = leaf == NULL ? NULL : granule_at(leaf, unit_of(address));
    if (granule == NULL)
        return 0;
    const size_t unit = unit_in_granule(address);
    const unsigned word = atomic_load_explicit(&granule->watches[unit], memory_order_relaxed);
    return word - 1 < WATCH_DRAINING - 1
               ? entry_kind(atomic_load_explicit(&granule->entries[unit], memory_order_relaxed))
               : 0;
}

/* These are for a thread that keeps the slab alive. The first is false, and does nothing, if
 * another thread is giving the unit its bin back at this very moment. */
INTERNAL bool watch_begin(const void *block, size_t size_class);
INTERNAL void watch_end(const void *block, size_t size_class);
INTERNAL void watch_set_draining(const void *unit, size_t size_class, bool draining);

#endif
