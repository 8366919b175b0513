/* The page map: all that Shale knows about an address in a reservation, kept apart from the heap.
 *
 * A hashed root leads to a leaf, and a leaf to a record for each granule that has ever been
 * reserved. Neither is ever unmapped or reused, so the map is safe to read for any address. */
#ifndef SHALE_PAGES_PAGE_MAP_H
#define SHALE_PAGES_PAGE_MAP_H

#include "base/arithmetic.h"
#include "os/os.h"
#include "pages/pool.h"

/* Spans are made of units. Address space and huge pages come and go in granules. */
#define UNIT_SHIFT 14
#define UNIT ((size_t)1 << UNIT_SHIFT)
#define GRANULE OS_HUGE_PAGE_SIZE
#define GRANULE_UNITS (GRANULE / UNIT)

/* The finest page of any system. */
#define PAGE (4 * KIB)

#define ADDRESS_LIMIT ((uintptr_t)1 << 48)
#define LEAF_SHIFT (OS_TABLES_ARE_LAZY ? 32 : 30)
#define LEAF_SIZE ((size_t)1 << LEAF_SHIFT)
#define LEAF_UNITS (LEAF_SIZE / UNIT)
#define LEAF_GRANULES (LEAF_SIZE / GRANULE)

/* pages/units.h gives the meanings. */
enum unit_state { UNIT_FREE, UNIT_COMMITTED, UNIT_BACKED, UNIT_WRITTEN, UNIT_STATES };

/* All but the first only save or add system calls, so they are relaxed.
 *
 *   flag      set when                                      cleared when
 *   RESERVED  it is reserved                                it is unreserved
 *   FIRST     it is reserved, and the one below is not      that is no longer so
 *   HUGE      it is made a huge page                        any of it is purged
 *   SPLIT     a part of a huge page is purged               it is purged whole
 *   LENT      a block covers it, which may get advice       it is purged whole */
enum granule_flag {
    GRANULE_RESERVED = 1,
    GRANULE_FIRST = 2,
    GRANULE_HUGE = 4,
    GRANULE_SPLIT = 8,
    GRANULE_LENT = 16,
    GRANULE_CONTENTS = GRANULE_HUGE | GRANULE_SPLIT | GRANULE_LENT
};

/* Only the holder of a unit writes its slab and its entry. Whoever passes a block to another thread
 * also passes on those writes, so a correct program needs no ordering here. */
struct granule {
    _Alignas(CACHE_LINE) _Atomic uint64_t bits[GRANULE_UNITS / 64][UNIT_STATES];
    struct link link;
    _Atomic unsigned flags;
    _Atomic unsigned shard;                                    /* The last to carve from it. */
    _Alignas(CACHE_LINE) _Atomic(void *) slabs[GRANULE_UNITS]; /* The descriptor, or NULL. */
    _Atomic uint32_t entries[GRANULE_UNITS];                   /* See core/entry.h. */
    _Atomic uint8_t purged[GRANULE_UNITS];   /* A bit for each PAGE purged inside a slab. */
    _Atomic uint16_t watches[GRANULE_UNITS]; /* See core/watch.h. */
};

/* pages/search.c gives the meanings. The hints form a tree with a granule at the bottom. */
enum view { VIEW_FREE, VIEW_BACKED, VIEW_PURGEABLE, VIEW_COUNT };
#define HINT_FANOUT ((size_t)13)
#define HINT_FIRST_BOTTOM (1 + HINT_FANOUT + HINT_FANOUT * HINT_FANOUT)
#define HINT_COUNT (HINT_FIRST_BOTTOM + LEAF_GRANULES)

/* The pointers are set once, with release. */
struct leaf {
    _Atomic uint8_t bins[LEAF_UNITS]; /* The bin that free puts a unit's blocks in; 0 for none. */
    _Atomic(struct granule *) granules[LEAF_GRANULES];
    uintptr_t number;               /* Its address over LEAF_SIZE. */
    _Atomic(struct leaf *) chained; /* In its bucket of the root. */
    _Atomic(struct leaf *) next;    /* In the list of all leaves, oldest first. */
    _Atomic uint16_t hints[HINT_COUNT][VIEW_COUNT];
};

#ifndef ROOT_BUCKETS
#define ROOT_BUCKETS 64
#endif
INTERNAL _Atomic(struct leaf *) page_map_root[ROOT_BUCKETS];

/* NULL if the address has none. */
ALWAYS_INLINE struct leaf *leaf_of(const void *address) {
    const uintptr_t number = (uintptr_t)address >> LEAF_SHIFT;
    struct leaf *leaf =
        atomic_load_explicit(&page_map_root[number % ROOT_BUCKETS], memory_order_acquire);
    while (leaf != NULL && UNLIKELY(leaf->number != number))
        leaf = atomic_load_explicit(&leaf->chained, memory_order_acquire);
    return leaf;
}

ALWAYS_INLINE size_t unit_of(const void *address) {
    return (uint32_t)((uintptr_t)address % LEAF_SIZE) >> UNIT_SHIFT;
}

ALWAYS_INLINE size_t unit_in_granule(const void *address) {
    return (uintptr_t)address / UNIT % GRANULE_UNITS;
}

static inline char *unit_address(const struct leaf *leaf, size_t unit) {
    return (char *)(leaf->number * LEAF_SIZE + unit * UNIT);
}

ALWAYS_INLINE struct granule *granule_at(struct leaf *leaf, size_t unit) {
    return atomic_load_explicit(&leaf->granules[unit / GRANULE_UNITS], memory_order_acquire);
}

/* NULL if the address has never been reserved. */
ALWAYS_INLINE struct granule *granule_of(const void *address) {
    struct leaf *const leaf = leaf_of(address);
    return leaf == NULL ? NULL : granule_at(leaf, unit_of(address));
}

static inline unsigned granule_flags(struct granule *granule) {
    return atomic_load_explicit(&granule->flags, memory_order_relaxed);
}

ALWAYS_INLINE size_t bin_in_leaf(struct leaf *leaf, const void *address) {
    return atomic_load_explicit(&leaf->bins[unit_of(address)], memory_order_relaxed);
}

ALWAYS_INLINE size_t bin_of_address(const void *address) {
    struct leaf *const leaf = leaf_of(address);
    return leaf == NULL ? 0 : bin_in_leaf(leaf, address);
}

static inline bool is_in_reservation(const void *address) {
    struct granule *const granule = granule_of(address);
    return granule != NULL && (granule_flags(granule) & GRANULE_RESERVED) != 0;
}

/* The leaf after `leaf` in the list, or the first if that is NULL. */
INTERNAL struct leaf *next_leaf(struct leaf *leaf);

/* Makes the records for some granules, which the caller has just reserved. False if refused. */
INTERNAL bool page_map_provide(const char *start, size_t size);

#endif
