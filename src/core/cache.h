/* The thread cache, and the fast paths. None of those calls anything or uses an atomic
 * read-modify-write. Whatever they cannot do is a miss: see core/miss.h. */
#ifndef SHALE_CORE_CACHE_H
#define SHALE_CORE_CACHE_H

#include "core/bin.h"
#include "core/free_mark.h"
#include "core/large.h"
#include "os/thread_life.h"
#include "os/thread_word.h"

enum miss { MISS_NONE, MISS_EMPTY, MISS_FULL };

struct bin_use {
    uint8_t last_miss;
    uint8_t count_at_decay; /* UINT8_MAX if it has missed since. */
    bool allocates;         /* Whether it has run empty since. */
    bool is_deepest;
};

/* Only the owner writes a cache, or a thread that adopts it after the owner's death, except that
 * anyone may end its countdown.
 *
 *   bins.capacity_bytes <= min(earned, CACHE_OWN + loan) */
struct cache {
    _Alignas(CACHE_LINE) struct bins bins;
    _Atomic ptrdiff_t countdown; /* Allocations until the next look at the clock. */
    size_t pop_max;              /* SMALL_MAX, or less while larger requests are all sampled. */
    struct leaf *near;           /* That of a block that this thread has lately freed. */
    uintptr_t near_tag;          /* Any aligned address in it, with the bits of NEAR_BITS set. */

    struct caller caller;
    size_t earned;
    size_t loan;
    size_t victim;       /* The bin to shrink next, if another needs the room. */
    size_t large_misses; /* That the depot could not serve, since the last look at the clock. */
    size_t tick_calls;
    uint64_t looked_at;
    uint64_t decayed_at;
    size_t requests_seen;
    counter pick_odds; /* If the countdown ends at a pick, its odds. See core/tick.h. */
    uint64_t random;
    struct bin_use uses[CLASS_COUNT];

    /* See core/thread.c. */
    struct link link;
    _Atomic uint64_t term;
    struct os_life life;
};

/* A cache whose bins have no capacity, so that every fast path fails. Nobody writes to it. */
_Static_assert(sizeof(struct cache) <= OS_NO_CACHE_SIZE, "a cache of zeroes fits there");
#define empty_cache (*(struct cache *)(uintptr_t)os_no_cache)

INTERNAL struct pool cache_pool;

#define NEAR_BITS (LEAF_SIZE - MIN_ALIGNMENT)

/* NULL for an address that has none, or that no block could have. One comparison checks both. */
ALWAYS_INLINE struct leaf *cache_leaf_of(const struct cache *cache, const void *address) {
    if (UNLIKELY(((uintptr_t)address | NEAR_BITS) != cache->near_tag))
        return (uintptr_t)address % MIN_ALIGNMENT != 0 ? NULL : leaf_of(address);
    ASSUME(cache->near != NULL);
    return cache->near;
}

/* The bin of a small block outside a draining slab, or else 0. Takes any pointer. */
ALWAYS_INLINE size_t cache_bin_of(const struct cache *cache, const void *address) {
    struct leaf *const leaf = cache_leaf_of(cache, address);
    return UNLIKELY(leaf == NULL) ? 0 : bin_in_leaf(leaf, address);
}

/* NULL if the bin is empty, or if it is time to look at the clock. */
ALWAYS_INLINE void *cache_pop_class(struct cache *cache, size_t size_class) {
    const uintptr_t top = SETTLED(uintptr_t, cache->bins.tops[size_class]);
    void *const block = bin_peek(&cache->bins, size_class);
    if (UNLIKELY(block == NULL) || UNLIKELY(count_down(&cache->countdown)))
        return NULL;
    atomic_store_explicit(&cache->bins.tops[size_class], top - sizeof block, memory_order_relaxed);
    return block;
}

ALWAYS_INLINE void *cache_pop_small(struct cache *cache, size_t size_class) {
    void *const block = cache_pop_class(cache, size_class);
    return LIKELY(block != NULL) ? without_free_mark(block) : NULL;
}

/* Takes any size, and is also NULL if that is over pop_max. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    ASSUME(cache->pop_max <= SMALL_MAX);
    return LIKELY(size <= cache->pop_max) ? cache_pop_small(cache, class_of_size(size)) : NULL;
}

/* For a small block. False if the bin is full, or if the block seems to be free already. */
ALWAYS_INLINE bool cache_push_class(struct cache *cache, size_t size_class, void *block) {
    const uintptr_t top = SETTLED(uintptr_t, cache->bins.tops[size_class]);
    if (UNLIKELY(bin_is_full(&cache->bins, size_class)) || UNLIKELY(has_free_mark(block)))
        return false;
    set_free_mark(block);
    bin_slot(&cache->bins, top)[1] = block;
    atomic_store_explicit(&cache->bins.tops[size_class], top + sizeof block, memory_order_relaxed);
    return true;
}

/* Takes any pointer. */
ALWAYS_INLINE bool cache_push(struct cache *cache, void *block) {
    return cache_push_class(cache, cache_bin_of(cache, block), block);
}

/* For the hardened mode, which has checks of its own, and its seal where the mark would go. */
ALWAYS_INLINE bool cache_push_unmarked(struct cache *cache, void *block) {
    const size_t bin = cache_bin_of(cache, block);
    if (UNLIKELY(bin_is_full(&cache->bins, bin)))
        return false;
    bin_push(&cache->bins, bin, block);
    return true;
}

/* Takes any size over SMALL_MAX. */
ALWAYS_INLINE void *cache_pop_large(struct cache *cache, size_t size) {
    const size_t size_class = large_class(size, MIN_ALIGNMENT, 0);
    void *const block = size_class < BIN_COUNT ? cache_pop_class(cache, size_class) : NULL;
    if (block != NULL)
        entry_revive(entry_in_leaf(cache_leaf_of(cache, block), block), block, size_class, block);
    return block;
}

/* Takes any pointer, and is also false if that is not a live block of a large class. */
ALWAYS_INLINE bool cache_push_large(struct cache *cache, void *block) {
    _Atomic uint32_t *const place = entry_in_leaf(cache_leaf_of(cache, block), block);
    if (UNLIKELY(place == NULL))
        return false;
    const uint32_t entry = atomic_load_explicit(place, memory_order_relaxed);
    if (UNLIKELY(!entry_is_live_at(entry, block) || entry_kind(entry) >= BIN_COUNT ||
                 bin_is_full(&cache->bins, entry_kind(entry))))
        return false;
    bin_push(&cache->bins, entry_kind(entry), block);
    entry_set_cached(place, entry);
    return true;
}

/* Prepares a record from the pool for a new owner. */
INTERNAL void cache_begin(struct cache *cache);

/* For each miss in a class: deepens its bin if it may be. Returns how many blocks the miss should
 * move. */
INTERNAL size_t cache_note_miss(struct cache *cache, size_t bin, enum miss miss);

/* Halves a bin's capacity, and returns the blocks that no longer fit to their slabs or spans. */
INTERNAL void cache_halve_bin(struct cache *cache, size_t bin);

/* Halves the bins that have gone unused since the last call. */
INTERNAL void cache_decay(struct cache *cache);

/* Returns every block, every array and the loan. */
INTERNAL void cache_drain(struct cache *cache);

/* In the child of a fork: forgets the loans of every cache but this one. */
INTERNAL void cache_forget_other_loans(const struct cache *cache);

#endif
