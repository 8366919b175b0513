/* The heap's history, and the plan that follows from it. */
#ifndef SHALE_PAGES_RETENTION_H
#define SHALE_PAGES_RETENTION_H

#include "pages/policy.h"

/* The plan as of the last entry in the history. */
INTERNAL struct plan retention_plan(struct figures heap);

/* The plan that a heap with these figures comes to if they never change. */
INTERNAL struct plan retention_plan_at_rest(struct figures heap);

/* The plan as of now. Only the holder of the housekeeping lease records the entry. */
INTERNAL struct plan retention_advance(struct figures heap, uint64_t now, bool record);

/* Forgets what has been earned. */
INTERNAL void retention_forget(void);

#endif
