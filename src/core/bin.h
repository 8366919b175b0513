/* What a trip does to a bin. core/cache.c decides when. */
#ifndef SHALE_CORE_BIN_H
#define SHALE_CORE_BIN_H

#include "core/cache.h"

static inline size_t bin_capacity(struct cache *cache, size_t bin) {
    return atomic_load_explicit(&cache->uses[bin].capacity, memory_order_relaxed);
}

static inline size_t bin_count(struct cache *cache, size_t bin) {
    const uintptr_t room = atomic_load_explicit(&cache->ends[bin], memory_order_relaxed) -
                           atomic_load_explicit(&cache->tops[bin], memory_order_relaxed);
    return bin_capacity(cache, bin) - room / sizeof(void *);
}

/* For a bin that is not empty. Unlike the fast path, this ignores the countdown. */
INTERNAL void *bin_pop(struct cache *cache, size_t bin);

/* Takes up to `wanted` small blocks, which is at most the capacity or else 1. Returns one, and puts
 * the rest in the bin, which is empty. NULL if memory is refused. */
INTERNAL void *bin_refill(struct cache *cache, size_t bin, size_t wanted);

/* Returns the oldest blocks until at most `keep` are left. */
INTERNAL void bin_flush(struct cache *cache, size_t bin, size_t keep);

/* If memory for a new array is refused, a bin does not grow, and one that shrinks gets none. */
INTERNAL void bin_resize(struct cache *cache, size_t bin, size_t capacity);

#endif
