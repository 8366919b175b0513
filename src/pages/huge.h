/* When a granule of the span layer becomes a huge page. */
#ifndef SHALE_PAGES_HUGE_H
#define SHALE_PAGES_HUGE_H

#include "pages/units.h"

/* Whether new memory for a span of this size should come as huge pages. */
INTERNAL bool huge_suits_span(size_t size);

/* Whether the granule that the unit is in was made a huge page, and has not been purged since. */
INTERNAL bool huge_covers(struct leaf *leaf, size_t unit);

/* Makes a huge page of the granule that the unit is in. The caller holds that unit, and the whole
 * granule is resident. `untouched` says that the caller holds it all and that it is fresh. */
INTERNAL void huge_make(struct leaf *leaf, size_t unit, bool untouched);

/* Some of these units have been purged. */
INTERNAL void huge_note_purge(struct units units);

#endif
