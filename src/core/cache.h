/* The thread cache: for each class a bin, an array of free blocks used as a stack.
 *
 * The two fast paths are here. Neither touches a block, calls anything or uses an atomic
 * read-modify-write. */
#ifndef SHALE_CORE_CACHE_H
#define SHALE_CORE_CACHE_H

#include "core/central.h"
#include "core/counter.h"
#include "core/page_map.h"
#include "core/pool.h"
#include "core/size_class.h"

struct bin {
    _Atomic(void **) top; /* One past the newest block. */
    _Atomic(void **) end; /* One past the last slot. */
};

/* What only the slow paths need to know of a bin. */
struct bin_use {
    _Atomic uint16_t capacity;
    uint16_t count_at_review;
    uint8_t trips; /* To the central list, since the last review. */
};

/* Only the owner writes a cache, or a thread that adopts it after the owner's death. The bins are
 * atomic, and relaxed, so that statistics may read them.
 *
 * The slot below a bin's first holds NULL, so one load serves both to pop and to find the bin
 * empty. A bin with no capacity is both empty and full; that of class 0 never has any. */
struct cache {
    _Alignas(CACHE_LINE) struct link link;
    struct visit visit;
    struct bin bins[CLASS_COUNT];
    struct bin_use uses[CLASS_COUNT];

    /* The span that the bins' arrays are cut from. */
    void **slots;
    _Atomic uint32_t slot_count;
    uint32_t slots_used;

    size_t capacity_bytes; /* Of all the bins. */
    size_t granted;        /* From the budget of the process. */
    size_t trips;
    size_t flushes_seen;

    /* See core/thread.c. */
    _Atomic uint64_t tenure;
    _Atomic uint64_t owner;
};

/* A cache whose bins have no capacity, so that every call on it fails. Nobody writes to it. */
INTERNAL struct cache empty_cache;

/* NULL if the size is not small or its bin is empty. */
ALWAYS_INLINE void *cache_pop(struct cache *cache, size_t size) {
    if (UNLIKELY(size > SMALL_MAX))
        return NULL;
    struct bin *const bin = &cache->bins[class_of_size(size)];
    void **const top = atomic_load_explicit(&bin->top, memory_order_relaxed);
    void *const block = top[-1];
    if (UNLIKELY(block == NULL))
        return NULL;
    atomic_store_explicit(&bin->top, top - 1, memory_order_relaxed);
    return block;
}

/* Takes any pointer. False if it is not a small block, if its bin is full, or if it is the block
 * that the bin received last. */
ALWAYS_INLINE bool cache_push(struct cache *cache, void *block) {
    const struct leaf *const leaf = leaf_of(block);
    if (UNLIKELY(leaf == NULL))
        return false;
    struct bin *const bin = &cache->bins[leaf->classes[unit_of(block)]];
    void **const top = atomic_load_explicit(&bin->top, memory_order_relaxed);
    if (UNLIKELY(top == atomic_load_explicit(&bin->end, memory_order_relaxed)) ||
        UNLIKELY(top[-1] == block))
        return false;
    *top = block;
    atomic_store_explicit(&bin->top, top + 1, memory_order_relaxed);
    return true;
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

/* How many blocks a bin holds. From another thread this is a snapshot, wrong by at most the bin's
 * capacity while the owner is busy. */
INTERNAL size_t cache_bin_count(struct cache *cache, size_t size_class);

#endif
