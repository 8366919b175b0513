/* How much a thread caches, as pure functions. Times are in microseconds. */
#ifndef SHALE_CORE_DEPTH_H
#define SHALE_CORE_DEPTH_H

#include "base/tuning.h"

/* The bytes that a thread's bins may hold together, after it made so many trips in so long. */
INTERNAL size_t depth_allowance(size_t allowance, size_t trips, uint64_t elapsed);

/* Whether the deepest bin would hold a fair part of a swing of so many blocks. */
INTERNAL bool depth_could_hold(size_t block_size, size_t blocks);

/* The most blocks that a bin may hold. `swinging` says that its last two trips went opposite ways,
 * after a swing that it could hold. */
INTERNAL size_t depth_limit(size_t block_size, size_t allowance, bool swinging);

/* The bytes that a thread may be granted, beside `others`, after so many trips without a
 * break. `limit` is SHALE_LIMIT, or 0. */
INTERNAL size_t depth_grant(size_t footprint, size_t limit, size_t others, size_t trips);

/* How many calls may pass before the next look at the clock, if the last took so long. */
INTERNAL size_t depth_tick_calls(size_t calls, uint64_t elapsed);

#endif
