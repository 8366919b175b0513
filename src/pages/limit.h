/* The limit on the heap's memory. One in bytes bounds what is promised. One that was given as a
 * share of memory also lets off the promised pages that have not been touched. */
#ifndef SHALE_PAGES_LIMIT_H
#define SHALE_PAGES_LIMIT_H

#include "base/counter.h"

/* The footprint and what is on its way in or out, in bytes. */
INTERNAL counter limit_promised;

/* Whether OPTION_LIMIT was given as a share of memory. api/settings.c writes it. */
INTERNAL counter limit_is_share;

/* How much of what is promised is not counted against the limit. */
INTERNAL size_t limit_discount(void);

INTERNAL bool usage_has_room(size_t size);

/* Before memory is asked for. False if it would pass the limit. */
INTERNAL bool usage_promise(size_t size);

/* After it has been refused, or has gone back. */
INTERNAL void usage_withdraw(size_t size);

/* Before free memory that is still promised is handed out again, as its pages may never have been
 * touched. False if filling it could pass the limit. Once it is purged it can be promised anew. */
INTERNAL bool usage_may_reuse_slowly(size_t size);

static inline bool usage_may_reuse(size_t size) {
    return LIKELY(!counter_get(&limit_is_share)) || size == 0 || usage_may_reuse_slowly(size);
}

#endif
