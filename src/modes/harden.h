/* The hardened mode: the calls of core/block.h, with every block sealed and every free checked.
 * Pointers here carry no tag. */
#ifndef SHALE_MODES_HARDEN_H
#define SHALE_MODES_HARDEN_H

#include "core/cache.h"
#include "modes/seal.h"

/* The common allocation: NULL unless the block is short and the cache has one. Tells no checker. */
ALWAYS_INLINE void *harden_pop(struct cache *cache, size_t size) {
    if (UNLIKELY(size > SHORT_MAX - SEAL_SIZE))
        return NULL;
    const size_t capacity = round_up(size + SEAL_SIZE, MIN_ALIGNMENT);
    char *const block = cache_pop_class(cache, capacity / MIN_ALIGNMENT);
    if (LIKELY(block != NULL))
        seal_short_block(block, size, capacity - SEAL_SIZE - size);
    return block;
}

INTERNAL void *harden_allocate(size_t size, size_t alignment, unsigned flags);

/* `claimed` is the size that the caller gave, or ANY_SIZE. */
INTERNAL void harden_free(char *block, size_t claimed);

INTERNAL void *harden_reallocate(char *block, size_t size);
INTERNAL bool harden_resize_in_place(char *block, size_t size);

/* The size that was asked for. */
INTERNAL size_t harden_size_of(const char *block, const char *call);

#endif
