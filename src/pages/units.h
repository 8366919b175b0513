/* Who holds each unit, and what state its memory is in.
 *
 *   free       Nobody holds it. Clearing this bit is the only way to come to hold a unit. Address
 *              space that is not Shale's is never free, so reservations that adjoin coalesce.
 *   committed  It is accessible.
 *   backed     It is counted in the footprint: it has, or may have, memory behind it.
 *   written    It may not read as zero.
 *
 * Only a unit's holder changes the others, and they pass from holder to holder with `free`.
 *
 *   in use  =>  committed, backed and written
 *   backed  =>  committed
 *   idle    ==  free and backed */
#ifndef SHALE_PAGES_UNITS_H
#define SHALE_PAGES_UNITS_H

#include "pages/page_map.h"

/* Units [first, end) of one leaf. */
struct units {
    struct leaf *leaf;
    size_t first;
    size_t end;
};

/* For an address that has been reserved. */
static inline struct units units_at(const void *address, size_t size) {
    struct leaf *const leaf = leaf_of(address);
    ASSUME(leaf != NULL);
    return (struct units){leaf, unit_of(address), unit_of(address) + size / UNIT};
}

/* The whole granules that the units touch. */
static inline struct units units_granules(struct units units) {
    return (struct units){units.leaf, round_down(units.first, GRANULE_UNITS),
                          round_up(units.end, GRANULE_UNITS)};
}

/* The whole granules that they cover. If there are none, `first` is not below `end`. */
static inline struct units units_inner_granules(struct units units) {
    return (struct units){units.leaf, round_up(units.first, GRANULE_UNITS),
                          round_down(units.end, GRANULE_UNITS)};
}

static inline char *units_address(struct units units) {
    return unit_address(units.leaf, units.first);
}

static inline size_t units_size(struct units units) {
    return (units.end - units.first) * UNIT;
}

/* One state of 64 units, which must have a granule. */
ALWAYS_INLINE _Atomic uint64_t *units_word(struct leaf *leaf, size_t word, enum unit_state state) {
    return &granule_at(leaf, word * 64)->bits[word % (GRANULE_UNITS / 64)][state];
}

/* These are for the holder. The first gives a size in bytes. */
INTERNAL size_t units_size_with(struct units units, enum unit_state state);
INTERNAL void units_mark(struct units units, enum unit_state state);
INTERNAL void units_unmark(struct units units, enum unit_state state);

/* Sets and clears enum granule_flag in each granule that the units touch. */
INTERNAL void units_flag(struct units units, unsigned set, unsigned clear);

/* The flags that any of those granules has. */
INTERNAL unsigned units_flags(struct units units);

#endif
