/* Huge pages for slabs. A lane is a new huge page from which dense slabs are cut in turn. The rest
 * of it is not free, so no block that may stay untouched can come to lie there. */
#ifndef SHALE_PAGES_HUGE_H
#define SHALE_PAGES_HUGE_H

#include "pages/units.h"
#include "pages/usage.h"

/* Takes backed units from the caller's lane, if that is open and has so many. */
INTERNAL bool lane_take(struct caller *caller, size_t size, struct units *taken);

/* Whether the heap should have another huge page now. */
INTERNAL bool lane_should_open(const struct caller *caller);

/* Makes a huge page of a held granule, and opens the caller's lane with all but its first `size`
 * bytes, which are then backed. False, with the granule as it was, if that cannot be done. */
INTERNAL bool lane_open(struct caller *caller, struct units granule, size_t size);

INTERNAL bool lanes_have_opened(void);

/* These make the rest of a lane idle: of each, or of those that have not moved since the last call.
 */
INTERNAL void lanes_close(struct caller *caller);
INTERNAL void lanes_decay(struct caller *caller);

#endif
