/* Address space for spans. */
#ifndef SHALE_PAGES_RESERVE_H
#define SHALE_PAGES_RESERVE_H

#include "base/compiler.h"

/* Read before a search, and passed to reserve_more if that fails. */
INTERNAL size_t reserve_count(void);

/* Adds room for a span, unless another thread has added some. Returns whether to search again. */
INTERNAL bool reserve_more(size_t needed, size_t count_seen);

/* Whether the OS refused the last request. */
INTERNAL bool reserve_was_refused(void);

/* Whether more may be asked for merely to gain speed: nearly all so far has been needed at once. */
INTERNAL bool reserve_is_modest(void);

/* Unmaps long runs of free granules. Purging returns neither address space nor, on Linux, commit
 * charge. */
INTERNAL void reserve_trim(void);

#endif
