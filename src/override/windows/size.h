/* What _msize says of Shale's blocks.
 *
 * The CRT's _recalloc clears a block from its old _msize upwards, so no stale byte may lie between
 * the requested size and _msize. For a large block the two are equal: the slack is recorded. A
 * small block has no record, and its slack is cleared instead, by every call but the program's
 * malloc. */
#ifndef SHALE_OVERRIDE_WINDOWS_SIZE_H
#define SHALE_OVERRIDE_WINDOWS_SIZE_H

#include "base/compiler.h"

INTERNAL size_t msize_of(const void *block);

/* Records a large block's size, or returns false. */
INTERNAL bool msize_record(void *block, size_t size);

/* Records the size or else clears the slack. */
INTERNAL void msize_settle(void *block, size_t size);

/* Comes before a block is freed or resized, and is safe for any address. The result is for
 * msize_restore, should the block stay as it was. */
INTERNAL uint32_t msize_forget(void *block);
INTERNAL void msize_restore(void *block, uint32_t record);

#endif
