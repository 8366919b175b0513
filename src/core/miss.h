/* The whole paths, for calls that the fast paths cannot serve. They work on empty_cache too.
 * Allocation gives NULL if memory is refused. The flags are enum allocate_flags. */
#ifndef SHALE_CORE_MISS_H
#define SHALE_CORE_MISS_H

#include "core/cache.h"

INTERNAL void *miss_allocate_small(struct cache *cache, size_t size_class);
INTERNAL void *miss_allocate_large(struct cache *cache, size_t size, size_t alignment,
                                   unsigned flags);

/* The same for malloc, on a thread that has a cache. */
INTERNAL void *miss_allocate_plain(struct cache *cache, size_t size);

/* Stops the program if the block is misaligned, or is free already. */
INTERNAL void miss_free_small(struct cache *cache, size_t size_class, void *block);

/* Takes any pointer, and is false if that is not a live large block. */
INTERNAL bool miss_free_large(struct cache *cache, void *block);

#endif
