/* Who holds each unit, what state its memory is in, and the search for free runs.
 *
 *   free       Nobody holds it. Clearing this bit is the only way to come to hold a unit. Address
 *              space that is not Shale's is never free, so reservations that adjoin coalesce.
 *   committed  It is accessible.
 *   resident   It is committed and counted in the footprint: it has, or may have, memory behind it.
 *   written    It may not read as zero.
 *   hollow     It is part of a slab that has purged pages. Only a hint.
 *
 * Only a unit's holder changes the others, and they pass from holder to holder with `free`. A unit
 * that is in use is committed, resident and written. */
#ifndef SHALE_PAGES_UNITS_H
#define SHALE_PAGES_UNITS_H

#include "pages/page_map.h"

/* Units [first, end) of one leaf. */
struct units {
    struct leaf *leaf;
    size_t first;
    size_t end;
};

enum unit_state { UNIT_COMMITTED, UNIT_RESIDENT, UNIT_WRITTEN, UNIT_HOLLOW };

static inline struct units units_at(const void *address, size_t size) {
    return (struct units){known_leaf_of(address), unit_of(address), unit_of(address) + size / UNIT};
}

static inline char *units_address(struct units units) {
    return unit_address(units.leaf, units.first);
}

static inline size_t units_size(struct units units) {
    return (units.end - units.first) * UNIT;
}

/* Claims all of the units, or none. */
INTERNAL bool units_claim(struct units units);
INTERNAL void units_release(struct units units);

/* Claims the lowest run of `count` units in the view that starts at a multiple of `step`. For a
 * step above 1 the search for an exact fit is bounded; past that it needs room for the padding. */
INTERNAL bool units_claim_lowest(enum view view, size_t count, size_t step, struct units *claimed);

/* The longest run that the search tracks exactly. */
#define UNITS_LONG_RUN 255

/* Finds, without claiming it, the start of a run of `count` units in the highest word it can. */
INTERNAL bool units_find_highest(struct leaf *leaf, enum view view, size_t count, size_t *unit);

/* The units of a word that are in the view at this moment. */
INTERNAL uint64_t units_in_view(struct leaf *leaf, enum view view, size_t word);

/* These are for the holder. The first gives a size in bytes. */
INTERNAL size_t units_size_with(struct units units, enum unit_state state);
INTERNAL uint64_t units_word_with(struct leaf *leaf, size_t word, enum unit_state state);
INTERNAL void units_mark(struct units units, enum unit_state state);
INTERNAL void units_unmark(struct units units, enum unit_state state);

#endif
