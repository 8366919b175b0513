/* Sweeps: passes over the slabs that purge their free pages. */
#ifndef SHALE_CORE_SWEEP_H
#define SHALE_CORE_SWEEP_H

#include "pages/purge.h"

/* A sweep runs to its end. The next begins after a rest, or once much more has been scattered. */
INTERNAL bool sweep_is_due(struct figures heap, struct plan plan, uint64_t now);

/* Spends quota on it. For the holder of the housekeeping lease. */
INTERNAL void sweep_continue(struct caller *caller, struct purge *purge, struct figures heap,
                             struct plan plan, uint64_t now);

/* A whole sweep of every slab. Unless `thorough`, only if they have changed since the last. */
INTERNAL void sweep_all(struct caller *caller, struct purge *purge, bool thorough);

#endif
