/* An override whose C runtime needs each block's exact size keeps a record of it. The shale_
 * functions may be given that runtime's blocks, so they keep the record true.
 *
 * Such an override defines SHALE_EXACT_SIZES and these functions. Elsewhere they do nothing. */
#ifndef SHALE_API_EXACT_SIZE_H
#define SHALE_API_EXACT_SIZE_H

#include "base/compiler.h"

#ifdef SHALE_EXACT_SIZES

/* Comes before a block is freed or resized, and is safe for any address. The result is for
 * msize_restore, should the block stay as it was. */
INTERNAL uint32_t msize_forget(void *block);
INTERNAL void msize_restore(void *block, uint32_t record);

/* Comes after a block is allocated or resized. Records the size or, if there is no room for that,
 * clears the slack. Returns the block, which may be NULL. */
INTERNAL void *msize_settle(void *block, size_t size);

#else

#define msize_forget(block) ((void)(block), (uint32_t)0)
#define msize_restore(block, record) ((void)(block), (void)(record))

static inline void *msize_settle(void *block, size_t size) {
    (void)size;
    return block;
}

#endif

#endif
