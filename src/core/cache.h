/* The thread cache: for each class a bin, an array of free blocks used as a stack.
 *
 * The two fast paths are here. Neither touches a block, calls anything or uses an atomic
 * read-modify-write. */
#ifndef SHALE_CORE_CACHE_H
#define SHALE_CORE_CACHE_H

#include "base/counter.h"
#include "core/central.h"
#include "core/size_class.h"
#include "os/thread_life.h"
#include "pages/page_map.h"
#include "pages/pool.h"

/* What only the slow paths need to know of a bin. */
struct bin_use {
    _Atomic uint16_t capacity;
    uint16_t count_at_review;
    uint16_t flushed; /* Blocks since the last refill, up to UINT16_MAX. */
    bool tripped;     /* To the central list, since the last review. */
};

/* Only the owner writes a cache, or a thread that adopts it after the owner's death. The bins are
 * atomic, and relaxed, so that statistics may read them.
 *
 * The slot below a bin's first holds NULL, so one load serves both to pop and to find the bin
 * empty. A bin with no capacity is both empty and full; that of class 0 never has any. */
struct cache {
    _Alignas(CACHE_LINE) _Atomic(void **) tops[CLASS_COUNT]; /* One past each bin's newest block. */
    _Atomic(void **) ends[CLASS_COUNT];                      /* One past its last slot. */
    struct bin_use uses[CLASS_COUNT];
    struct visit visit;

    /* The span that the bins' arrays are cut from. */
    void **slots;
    _Atomic uint32_t slot_count;
    uint32_t slots_used;

    size_t capacity_bytes; /* Of all the bins. */
    size_t granted;        /* From the budget of the process. */
    size_t trips;
    uint64_t reviewed_at;
    bool hurried; /* Trips come so fast that they take a real share of the thread's time. */
    size_t flushes_seen;

    /* See core/thread.c. */
    struct link link;
    _Atomic uint64_t tenure;
    struct os_life life;
    counter owner_number;
};

/* A cache whose bins have no capacity, so that every call on it fails. Nobody writes to it. */
INTERNAL struct cache empty_cache;

ALWAYS_INLINE void *cache_pop_class(struct cache *cache, size_t size_class) {
    void **const top = SETTLED(void **, cache->tops[size_class]);
    void *block = top[-1];
    KEEP_IN_REGISTER(block);
    if (UNLIKELY(block == NULL))
        return NULL;
    atomic_store_explicit(&cache->tops[size_class], top - 1, memory_order_relaxed);
    return block;
}

/* NULL if the size is not small or its bin is empty. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    if (LIKELY(size <= TINY_MAX))
        return cache_pop_class(cache, class_by_bytes[size]);
    return size <= SMALL_MAX ? cache_pop_class(cache, class_of_size(size)) : NULL;
}

/* False if the bin is full, or if this is the block that it received last. */
ALWAYS_INLINE bool cache_push_class(struct cache *cache, size_t size_class, void *block) {
    void **const top = SETTLED(void **, cache->tops[size_class]);
    if (UNLIKELY(top == SETTLED(void **, cache->ends[size_class])) || UNLIKELY(top[-1] == block))
        return false;
    *top = block;
    atomic_store_explicit(&cache->tops[size_class], top + 1, memory_order_relaxed);
    return true;
}

/* Takes any pointer, and is also false if that is not a small block. */
ALWAYS_INLINE bool cache_push(struct cache *cache, void *block) {
    return LIKELY(is_below_address_limit(block)) &&
           cache_push_class(cache, class_of_low_address(block), block);
}

/* The whole paths, which refill and flush. On empty_cache they go straight to the central list.
 * Allocation gives NULL if memory is refused. */
INTERNAL void *cache_allocate(struct cache *cache, size_t size_class);
INTERNAL void cache_free(struct cache *cache, size_t size_class, void *block);

/* Prepares a record from the pool for a new owner. */
INTERNAL void cache_begin(struct cache *cache);

/* Returns every block, every slot and the grant. The cache can be used again. */
INTERNAL void cache_drain(struct cache *cache);

/* Makes each thread drain its cache the next time it leaves the fast paths. */
INTERNAL void cache_ask_all_to_drain(void);
INTERNAL void cache_drain_if_asked(struct cache *cache);

/* How many blocks a bin holds. From another thread this is a snapshot, wrong by at most the bin's
 * capacity while the owner is busy. */
INTERNAL size_t cache_bin_count(struct cache *cache, size_t size_class);

#endif
