/* A unit's entry in the page map describes the large block that starts in it: one that is not
 * small. No two start in the same unit. The entry outlasts the block, for reports of misuse.
 *
 *   bit 31   bits 14-30                          bits 4-13                bit 1    bit 0
 *   live     the class, or ENTRY_UNITS + units   its offset in the unit   cached   0
 *
 * Every unit of a new slab gets the slab's class, not live. An entry with bit 0 set is a note: see
 * large_note. All of this is relaxed: a correct program orders its own uses of a block. */
#ifndef SHALE_CORE_ENTRY_H
#define SHALE_CORE_ENTRY_H

#include "core/size_class.h"
#include "os/report.h"
#include "pages/colour.h"

#define ENTRY_NOTE ((uint32_t)1)
#define ENTRY_CACHED ((uint32_t)2)
#define ENTRY_LIVE ((uint32_t)1 << 31)
#define ENTRY_UNITS 256

/* NULL if the address has never been reserved. */
ALWAYS_INLINE _Atomic uint32_t *entry_in_leaf(struct leaf *leaf, const void *address) {
    struct granule *const granule = leaf == NULL ? NULL : granule_at(leaf, unit_of(address));
    return granule == NULL ? NULL : &granule->entries[unit_in_granule(address)];
}

/* Safe for any address. */
ALWAYS_INLINE uint32_t entry_of(const void *address) {
    _Atomic uint32_t *const entry = entry_in_leaf(leaf_of(address), address);
    return entry == NULL ? 0 : atomic_load_explicit(entry, memory_order_relaxed);
}

/* For an address that is known to have one. */
ALWAYS_INLINE _Atomic uint32_t *entry_at(const void *address) {
    return &granule_of(address)->entries[unit_in_granule(address)];
}

/* Neither live nor cached. */
ALWAYS_INLINE uint32_t make_entry(const void *block, size_t kind) {
    return (uint32_t)(kind << UNIT_SHIFT | (uintptr_t)block % UNIT);
}

/* The class, or more than any. */
ALWAYS_INLINE size_t entry_kind(uint32_t entry) {
    return (entry & ~ENTRY_LIVE) >> UNIT_SHIFT;
}

/* With what its colour takes. */
ALWAYS_INLINE size_t entry_whole_size(uint32_t entry) {
    const size_t kind = entry_kind(entry);
    return kind < CLASS_COUNT ? class_size(kind) : (kind - ENTRY_UNITS) * UNIT;
}

ALWAYS_INLINE size_t entry_size(uint32_t entry) {
    const size_t loss =
        entry_kind(entry) < SLAB_END ? 0 : colour_loss(round_down(entry, CACHE_LINE));
    return entry_whole_size(entry) - loss;
}

/* Whether the entry says that a live block starts at the address. */
ALWAYS_INLINE bool entry_is_live_at(uint32_t entry, const void *address) {
    return (entry & (ENTRY_LIVE | (UNIT - 1))) == (ENTRY_LIVE | (uintptr_t)address % UNIT);
}

/* If two threads free a block at the same moment, both may cache it. The second to take it out
 * again then stops the program. */
ALWAYS_INLINE void entry_set_cached(_Atomic uint32_t *place, uint32_t live) {
    atomic_store_explicit(place, live ^ (ENTRY_LIVE | ENTRY_CACHED), memory_order_relaxed);
}

/* Makes a cached block live. It may start elsewhere in its unit from now on. */
ALWAYS_INLINE void entry_revive(_Atomic uint32_t *place, const void *block, size_t size_class,
                                const void *start) {
    ASSUME(place != NULL);
    const uint32_t entry = make_entry(block, size_class);
    if (UNLIKELY(atomic_load_explicit(place, memory_order_relaxed) != (entry | ENTRY_CACHED)))
        report_misuse("double free", block, entry_size(entry));
    atomic_store_explicit(place, make_entry(start, size_class) | ENTRY_LIVE, memory_order_relaxed);
}

#endif
