/* Putting memory behind units: commit, huge pages, and the count against the limit. */
#ifndef SHALE_PAGES_BACKING_H
#define SHALE_PAGES_BACKING_H

#include "pages/policy.h"
#include "pages/units.h"

/* Whether new memory for a span should come as huge pages. For one that is too large to be carved,
 * a yes spends what filled blocks have earned. */
INTERNAL bool backing_wants_huge(struct figures heap, struct plan plan, size_t size);

/* Backs held units, and perhaps some free ones that follow. False if memory is refused. */
INTERNAL bool backing_provide(struct units units);

/* For the child of a fork, where the threads that were doing it are lost. */
INTERNAL void backing_forget_work_under_way(void);

#endif
