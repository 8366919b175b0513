/* The thread cache: for each class a bin, an array of free blocks used as a stack.
 *
 * The fast paths are here. None touches a block, calls anything or uses an atomic
 * read-modify-write. Whatever they cannot do is a trip to the shared heap. */
#ifndef SHALE_CORE_CACHE_H
#define SHALE_CORE_CACHE_H

#include "core/central.h"
#include "os/thread_life.h"

enum trip { TRIP_OTHER, TRIP_TO_TAKE, TRIP_TO_GIVE };

/* What only trips need to know of a bin. */
struct bin_use {
    _Atomic uint16_t capacity;
    uint16_t count_when_tidied;
    uint16_t moved; /* Blocks, since its trips last changed direction. */
    uint8_t last_trip;
    bool tripped; /* Since the cache was last tidied. */
};

/* Only the owner writes a cache, or a thread that adopts it after the owner's death, except that
 * anyone may end its countdown. The bins are atomic, and relaxed, so that statistics may read them.
 *
 * A bin's array starts with NULL, so one load serves both to pop and to find the bin empty. Its top
 * and end are distances in bytes from the cache, which starts with NULL too. So a bin of zeroes is
 * both empty and full, as that of class 0 always is.
 *
 *   end - 8 * capacity <= top <= end
 *   capacity_bytes = sum of capacity * class size <= min(allowance, CACHE_UNGRANTED + granted) */
struct cache {
    _Alignas(CACHE_LINE) void *nothing;
    uintptr_t near_number; /* That of `near`, the leaf where this thread last freed on a trip. */
    struct leaf *near;
    _Atomic ptrdiff_t countdown;       /* Allocations until the next look at the clock. */
    _Atomic uintptr_t tops[BIN_COUNT]; /* Of each bin's newest block. */
    _Atomic uintptr_t ends[BIN_COUNT]; /* Of its last slot. */

    struct bin_use uses[BIN_COUNT];
    struct visit visit;
    size_t capacity_bytes;
    size_t allowance;
    size_t granted;
    size_t trips;          /* Since the last review. */
    size_t trips_unbroken; /* Since the thread last took a break. */
    size_t tick_calls;
    uint64_t looked_at;
    uint64_t reviewed_at;
    uint64_t tidied_at; /* When unused bins were last halved. */
    size_t drains_seen;
    bool has_purged; /* And has not shrunk since. */

    /* See core/thread.c. */
    struct link link;
    _Atomic uint64_t term;
    struct os_life life;
};

/* A cache whose bins have no capacity, so that every fast path fails. Nobody writes to it. */
INTERNAL struct cache empty_cache;

INTERNAL struct pool cache_pool;

ALWAYS_INLINE void **cache_slot(const struct cache *cache, uintptr_t distance) {
    return (void **)((uintptr_t)cache + distance);
}

ALWAYS_INLINE struct leaf *cache_leaf_of(const struct cache *cache, const void *address) {
    if (UNLIKELY((uintptr_t)address >> LEAF_SHIFT != cache->near_number))
        return leaf_of(address);
    ASSUME(cache->near != NULL);
    return cache->near;
}

/* Whether it is time to look at the clock. */
ALWAYS_INLINE bool cache_count_down(struct cache *cache) {
    const ptrdiff_t left = atomic_load_explicit(&cache->countdown, memory_order_relaxed) - 1;
    atomic_store_explicit(&cache->countdown, left, memory_order_relaxed);
    return left < 0;
}

/* NULL if the bin is empty, or if it is time to look at the clock. */
ALWAYS_INLINE void *cache_pop_class(struct cache *cache, size_t size_class) {
    const uintptr_t top = SETTLED(uintptr_t, cache->tops[size_class]);
    void *block = *cache_slot(cache, top);
    KEEP_IN_REGISTER(block);
    if (UNLIKELY(block == NULL) || UNLIKELY(cache_count_down(cache)))
        return NULL;
    atomic_store_explicit(&cache->tops[size_class], top - sizeof block, memory_order_relaxed);
    return block;
}

/* Takes any size, and is also NULL if that is not small. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    return LIKELY(size <= SMALL_MAX) ? cache_pop_class(cache, class_of_size(size)) : NULL;
}

/* False if the bin is full, or if this is the block that it received last. */
ALWAYS_INLINE bool cache_push_class(struct cache *cache, size_t size_class, void *block) {
    const uintptr_t top = SETTLED(uintptr_t, cache->tops[size_class]);
    if (UNLIKELY(top == SETTLED(uintptr_t, cache->ends[size_class])) ||
        UNLIKELY(*cache_slot(cache, top) == block))
        return false;
    cache_slot(cache, top)[1] = block;
    atomic_store_explicit(&cache->tops[size_class], top + sizeof block, memory_order_relaxed);
    return true;
}

/* The bin of a small block outside a draining slab, or else 0. Takes any pointer. */
ALWAYS_INLINE size_t cache_bin_of(const struct cache *cache, const void *address) {
    struct leaf *const leaf = cache_leaf_of(cache, address);
    return UNLIKELY(leaf == NULL) ? 0 : bin_in_leaf(leaf, address);
}

ALWAYS_INLINE bool cache_push(struct cache *cache, void *block) {
    return cache_push_class(cache, cache_bin_of(cache, block), block);
}

/* A middling block's entry says whether it is live or cached, so any misuse of it is seen at once.
 * If two threads free it at the same moment, both may cache it, and the second to take it out
 * again stops the program. */
INTERNAL _Noreturn void cache_report_twice(const void *block, size_t size_class);

ALWAYS_INLINE void *cache_pop_middling(struct cache *cache, size_t size_class) {
    void *const block = cache_pop_class(cache, size_class);
    if (UNLIKELY(block == NULL))
        return NULL;
    _Atomic uint32_t *const place =
        &granule_at(cache_leaf_of(cache, block), unit_of(block))->entries[unit_in_granule(block)];
    const uint32_t entry = make_entry(block, size_class);
    if (UNLIKELY(atomic_load_explicit(place, memory_order_relaxed) != (entry | ENTRY_CACHED)))
        cache_report_twice(block, size_class);
    atomic_store_explicit(place, entry | ENTRY_LIVE, memory_order_relaxed);
    return block;
}

/* Takes any pointer, and is also false if that is not a live block of a middling class. */
ALWAYS_INLINE bool cache_push_middling(struct cache *cache, void *block) {
    _Atomic uint32_t *const place = entry_in_leaf(cache_leaf_of(cache, block), block);
    if (UNLIKELY(place == NULL))
        return false;
    const uint32_t entry = atomic_load_explicit(place, memory_order_relaxed);
    if (UNLIKELY(!entry_is_live_at(entry, block) || entry_kind(entry) >= BIN_COUNT ||
                 !cache_push_class(cache, entry_kind(entry), block)))
        return false;
    atomic_store_explicit(place, entry ^ (ENTRY_LIVE | ENTRY_CACHED), memory_order_relaxed);
    return true;
}

/* The whole paths, which refill and flush, and work on empty_cache too. Allocation gives NULL if
 * memory is refused. The flags are enum allocate_flags. */
INTERNAL void *cache_allocate(struct cache *cache, size_t size_class);
INTERNAL void cache_free(struct cache *cache, size_t size_class, void *block);
INTERNAL void *cache_allocate_large(struct cache *cache, size_t size, size_t alignment,
                                    unsigned flags);
INTERNAL void cache_free_large(struct cache *cache, void *block);

/* Any other dealing with the shared heap goes between these. `spare` serves empty_cache. */
INTERNAL struct visit *cache_begin_trip(struct cache *cache, struct visit *spare);
INTERNAL void cache_end_trip(struct cache *cache, struct visit *visit, enum trip trip);

/* Prepares a record from the pool for a new owner. */
INTERNAL void cache_begin(struct cache *cache);

/* Returns every block, every array and the grant. Bins grow again after the next review. */
INTERNAL void cache_drain(struct cache *cache);

/* Makes each thread drain its cache on its next trip or look at the clock. */
INTERNAL void cache_ask_all_to_drain(void);
INTERNAL void cache_drain_if_asked(struct cache *cache);

/* In the child of a fork: forgets the grants of every cache but this one. */
INTERNAL void cache_forget_other_grants(const struct cache *cache);

#endif
