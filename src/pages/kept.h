/* Freed mappings that wait for reuse. They are idle memory. */
#ifndef SHALE_PAGES_KEPT_H
#define SHALE_PAGES_KEPT_H

#include "pages/mapping.h"
#include "pages/usage.h"

/* Takes over a held record. False if there is no room. */
INTERNAL bool kept_give(struct caller *caller, struct mapping *mapping);

/* Holds the smallest mapping that has from `size` to `most` bytes or, failing that, the largest
 * below. NULL if there is neither. `for_use` is false if it is to be unmapped. */
INTERNAL struct mapping *kept_take(struct caller *caller, size_t size, size_t most, bool for_use);

#endif
