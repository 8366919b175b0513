/* The limit on the heap's memory. */
#ifndef SHALE_PAGES_LIMIT_H
#define SHALE_PAGES_LIMIT_H

#include "base/counter.h"

/* The footprint and what is on its way in or out, in bytes. */
INTERNAL counter limit_promised;

INTERNAL bool usage_has_room(size_t size);

/* Before memory is asked for. False if it would pass the limit. */
INTERNAL bool usage_promise(size_t size);

/* After it has been refused, or has gone back. */
INTERNAL void usage_withdraw(size_t size);

#endif
