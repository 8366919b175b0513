/* How much memory the heap has, in bytes.
 *
 *   footprint = backed units - purged + mapped
 *   idle      = footprint + purged - mapped - LARGE - SLABS
 *   scattered = SLABS - purged - SMALL - MIDDLING
 *   used      = LARGE + SMALL + MIDDLING */
#ifndef SHALE_PAGES_USAGE_H
#define SHALE_PAGES_USAGE_H

#include "base/counter.h"
#include "pages/policy.h"

#ifndef SHARD_COUNT
#define SHARD_COUNT 64
#endif

enum tally_kind {
    TALLY_LARGE,    /* Spans that are blocks. */
    TALLY_SLABS,    /* Spans that are slabs. */
    TALLY_SMALL,    /* Blocks out of their slabs, which programs fill. */
    TALLY_MIDDLING, /* Larger ones, which they may barely touch. */
    TALLY_COUNT
};

struct usage {
    /* These change only with a call to the OS or a page fault. */
    _Alignas(CACHE_LINE) counter reserved;
    counter committed; /* Of what is reserved. */
    counter footprint;
    counter peak;
    counter mapped; /* Blocks with mappings of their own. */
    counter purged; /* Pages inside slabs. */

    /* A tally is the sum of its total and every shard's part, in two's complement. */
    _Alignas(CACHE_LINE) counter totals[TALLY_COUNT];
    struct {
        _Alignas(CACHE_LINE) counter parts[TALLY_COUNT];
    } shards[SHARD_COUNT];
};

INTERNAL struct usage heap_usage;

/* One thread's dealings with the shared heap. */
struct visit {
    size_t small;   /* A change in TALLY_SMALL that has not reached the shard. */
    size_t freed;   /* Bytes of large blocks, since the last housekeeping. */
    size_t pause;   /* Blocks to move before it next helps with work that is due. */
    uint64_t now;   /* The time, if the thread has read it on this trip, or 0. */
    unsigned shard; /* That of the processor that the thread was lately on. */
    bool changed;   /* The totals have, so housekeeping should look. */
};

/* After it has been had. */
INTERNAL void usage_grow(size_t size);

/* Before it goes back, so that no other thread purges the same excess. */
static inline void usage_shrink(size_t size) {
    counter_subtract(&heap_usage.footprint, size);
}

INTERNAL void usage_tally(struct visit *visit, enum tally_kind tally, size_t change);

/* From the totals, so each may be out by what the shards have not passed on. */
INTERNAL struct figures usage_figures(void);

#endif
