/* What _msize says of Shale's blocks.
 *
 * The CRT's _recalloc clears a block from its old _msize upwards, so no stale byte may lie between
 * the requested size and _msize. For a large block the two are equal: the slack is recorded. A
 * small block has no record, and its slack is cleared instead, by every call but the program's
 * malloc. */
#ifndef SHALE_OVERRIDE_WINDOWS_SIZE_H
#define SHALE_OVERRIDE_WINDOWS_SIZE_H

#define SHALE_EXACT_SIZES
#include "api/exact_size.h"

INTERNAL size_t msize_of(const void *block);

/* Records a large block's size, or returns false. */
INTERNAL bool msize_record(void *block, size_t size);

#endif
