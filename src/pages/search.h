/* Claiming and releasing units, and the search for runs of them. A search takes one view:
 *
 *   VIEW_FREE       runs of free units
 *   VIEW_BACKED     runs of idle units, which need no page faults
 *   VIEW_PURGEABLE  runs of free units that lie within one granule and have an idle one */
#ifndef SHALE_PAGES_SEARCH_H
#define SHALE_PAGES_SEARCH_H

#include "pages/units.h"

/* Claims all of the units, or none. They need not be Shale's. */
INTERNAL bool units_claim(struct units units);
INTERNAL void units_release(struct units units);

/* How many units in the view follow on from `unit`, or lead up to it, but at most `enough`. */
INTERNAL size_t units_from(struct leaf *leaf, enum view view, size_t unit, size_t enough);
INTERNAL size_t units_before(struct leaf *leaf, enum view view, size_t unit, size_t enough);

/* The first run of `count` units that touches the granule that starts at `unit` or, failing that,
 * the longest. Outside VIEW_PURGEABLE, a run that is long enough may go on past its `end`. */
INTERNAL struct units units_run_at(struct leaf *leaf, enum view view, size_t unit, size_t count);

struct search {
    enum view view;
    size_t count;
    bool downwards;
    /* Gets an unclaimed run for each granule that has one. Returns true to end the search. */
    bool (*found)(void *context, struct units run);
    void *context;
};

/* Returns whether `found` ended it. */
INTERNAL bool units_search(const struct search *search);

#endif
