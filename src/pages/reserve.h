/* Address space for spans. */
#ifndef SHALE_PAGES_RESERVE_H
#define SHALE_PAGES_RESERVE_H

#include "pages/units.h"

/* Read before a search, and passed to reserve_more if that fails. */
INTERNAL size_t reserve_count(void);

/* Adds room for a span, unless another thread has added some. Returns whether to search again. */
INTERNAL bool reserve_more(size_t needed, size_t count_seen);

/* Whether the OS refused the last request. */
INTERNAL bool reserve_was_refused(void);

/* Whether more may be asked for merely to gain speed: nearly all so far has been needed at once. */
INTERNAL bool reserve_is_modest(void);

/* Unmaps held granules that count as unbacked, with any such free ones beside them. That also ends
 * their page tables, locks and commit charge. False, and they are still held, if it would make one
 * hole too many or the OS refuses. */
INTERNAL bool reserve_give_back(struct units granules);

/* Does that for every long run of free, unbacked granules. */
INTERNAL void reserve_trim(void);

#endif
