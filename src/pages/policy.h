/* What to keep, as pure functions of the heap's figures and the time. */
#ifndef SHALE_PAGES_POLICY_H
#define SHALE_PAGES_POLICY_H

#include "base/tuning.h"
#include "pages/page_map.h"

/* Bytes of the spans. Blocks with mappings of their own are no part of them. */
struct figures {
    size_t used;      /* In blocks, cached ones included. */
    size_t small;     /* The part of that in small blocks. */
    size_t idle;      /* Free units that have not been purged. */
    size_t scattered; /* Free space inside slabs that has not been purged. */
};

/* All zero for a new heap. */
struct history {
    uint64_t time;
    size_t used;
    size_t high; /* The recent extremes of use, which close in on it with time. */
    size_t low;
    size_t credit; /* Recent growth below `high`: the page faults that keeping would have saved. */
    size_t steady_used; /* Use has stayed near this since `steady_since`. */
    uint64_t steady_since;
    size_t steady_scattered; /* The least in that time. */
    uint64_t surplus_since;  /* When the heap was last within its bounds. */
};

/* What the user has asked for. */
struct wishes {
    size_t fixed;    /* SHALE_RETAIN plus one, or 0. */
    size_t at_least; /* From mallopt. */
    bool background; /* A thread will give back even a fixed amount, once the heap is steady. */
};

struct plan {
    size_t earned;
    size_t idle; /* The most of each to keep. */
    size_t scattered;
    size_t piece; /* The least that is worth a system call. Under UNIT, slabs are purged too. */
    bool settled; /* Use is steady, so what is free now is likely to stay free. */
};

INTERNAL struct history policy_advance(struct history history, struct figures heap, uint64_t now);
INTERNAL struct plan policy_plan(const struct history *history, struct figures heap,
                                 struct wishes wishes);

/* How long to wait for the next sweep, if the last followed a wait of `rest` and purged so much. */
INTERNAL uint64_t policy_sweep_rest(struct figures heap, uint64_t rest, size_t purged);

/* How many bytes may be backed beyond a request, to save calls to the OS. */
INTERNAL size_t policy_ahead(struct figures heap, struct plan plan);

/* Whether new memory for a carved span should come as huge pages. */
INTERNAL bool policy_wants_huge(struct figures heap, struct plan plan);

#endif
