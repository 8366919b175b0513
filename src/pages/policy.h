/* What to keep, as pure functions of the heap's figures and the time. */
#ifndef SHALE_PAGES_POLICY_H
#define SHALE_PAGES_POLICY_H

#include "base/tuning.h"
#include "pages/page_map.h"

/* In bytes. Live blocks with mappings of their own are no part of them. */
struct figures {
    size_t used;  /* In blocks, cached ones included. */
    size_t dense; /* In blocks of up to a page. */
    size_t idle;  /* Free units that have not been purged, the depot, and kept mappings. */
    size_t depot; /* Those last two parts of it. */
    size_t kept;
    size_t scattered; /* Free space inside slabs that has not been purged. */
    size_t fall;      /* How far use is below its highest since the last decay. */
};

/* What a loop has earned. A round is a purge, and the growth that follows. All zero for a new heap.
 */
struct credit {
    size_t earned;
    size_t purged;    /* Since the heap last grew. */
    size_t claimable; /* How much more this round earns, if the heap grows by that. */
    size_t step;      /* The most that a round earns. */
    size_t round;     /* The most that one has lately purged. */
    uint64_t purged_at;
};

INTERNAL struct credit credit_after_purge(struct credit credit, size_t size, uint64_t now);

/* `swing` is how far use has fallen lately. */
INTERNAL struct credit credit_after_growth(struct credit credit, size_t size, size_t swing,
                                           uint64_t now);

/* Once in each DECAY_PERIOD or more, with the swing in that time. */
INTERNAL struct credit credit_after_decay(struct credit credit, size_t swing, uint64_t elapsed);

/* Whether the heap is on the move. All zero for a new heap. */
struct history {
    size_t steady_used; /* Use has stayed near this since `steady_since`. */
    uint64_t steady_since;
    size_t steady_scattered; /* The least in that time. */
    uint64_t surplus_since;  /* When the heap was last within its bounds. */
    size_t settled;          /* 1 or 0. */
};

INTERNAL struct history policy_advance(struct history history, struct figures heap, size_t earned,
                                       uint64_t now);

/* What the user has asked for. */
struct overrides {
    size_t fixed;    /* SHALE_RETAIN plus one, or 0. */
    size_t at_least; /* From mallopt. */
    bool background; /* A thread will give back even a fixed amount, once the heap is steady. */
};

struct plan {
    size_t idle; /* The most of each to keep. */
    size_t scattered;
    size_t piece;  /* The least that is worth a system call. If 0, slabs are purged too. */
    bool settled;  /* Use is steady, so what is free now is likely to stay free. */
    bool emptying; /* It is over a bound, and what has been freed dwarfs what is in use. */
};

INTERNAL struct plan policy_plan(struct figures heap, size_t earned, bool settled,
                                 struct overrides overrides);

/* How long to wait for the next sweep, if the last followed a wait of `rest` and purged so much. */
INTERNAL uint64_t policy_sweep_rest(struct figures heap, uint64_t rest, size_t purged);

#endif
