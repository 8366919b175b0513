/* Keeping the heap to the page layer's plan, a quota of work at a time. */
#ifndef SHALE_CORE_HOUSEKEEPING_H
#define SHALE_CORE_HOUSEKEEPING_H

#include "pages/usage.h"

enum surplus {
    SURPLUS_NONE,
    SURPLUS_KEPT, /* Free memory that would go back if the program stayed idle. */
    SURPLUS_DUE   /* Some should have gone already, but the quota ran out. */
};

/* As the last round left it. */
INTERNAL enum surplus housekeeping_surplus(void);

/* A round, if the heap has changed by much, work is due or time has passed. An idle process gets no
 * later chance, so every trip to the shared heap ends here. Returns whether any memory went back.
 */
INTERNAL bool housekeeping_after_trip(struct visit *visit);

/* A round, for a caller that is not on a trip. */
INTERNAL void housekeeping_now(void);

/* A round with the quota to meet a plan that has just changed. */
INTERNAL void housekeeping_finish(void);

/* Gives back all free memory outside the caches, with its address space, and returns its size.
 * Unless `thorough`, it passes over the slabs only if they have changed since it last did. */
INTERNAL size_t housekeeping_purge_all(bool thorough);

#endif
