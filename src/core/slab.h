/* Slabs: spans cut into blocks of one class. No thread owns one, and its free blocks hold no links.
 */
#ifndef SHALE_CORE_SLAB_H
#define SHALE_CORE_SLAB_H

#include "core/entry.h"
#include "core/shards.h"
#include "pages/purge.h"

/* core/central.c has the table of changes. */
enum slab_state {
    SLAB_DEAD,     /* No units. The descriptor is unused, or still in a stack. */
    SLAB_UNLISTED, /* In no stack: too few blocks are free. */
    SLAB_LISTED,   /* In a stack, or about to be pushed. */
    SLAB_HELD      /* One thread is taking blocks. */
};

#define STATUS_STATE ((uint64_t)3)
#define STATUS_DRAINING ((uint64_t)4) /* Refills pass it over, and frees may skip the cache. */
#define STATUS_SWEPT ((uint64_t)8)    /* It may have purged pages. */
#define STATUS_ONE_FREE ((uint64_t)1 << 32)

/* A pin lowers the count by so much that the slab can neither die nor look worth listing. */
#define SLAB_PIN (2 * SLAB_MAX_BLOCKS)

/* `status` holds the state, the flags, the class in bits 8-15 and a signed count of free blocks
 * from bit 32. Bits are set before they are counted, so for a slab that is not held:
 *
 *   count <= bits set in `free` + bits that a sweep has borrowed
 *   count == capacity  =>  no thread has a block or is still returning one
 *
 * `base` is written before the first status is, and may be read only by a thread that keeps the
 * slab alive: by holding it, by pinning it, or by having a block that is not counted. */
struct slab {
    struct link link;
    _Atomic uint64_t status;
    char *base; /* The first block, which may lie some lines into the first unit. */
    /* Set with release and cleared with acquire, which hands on a block's contents and the record
     * of which pages under it are purged. */
    _Atomic uint64_t free[];
};

/* Pool k has descriptors of k + 1 cache lines. */
INTERNAL struct pool slab_pools[SLAB_POOLS];

static inline size_t slab_words(size_t size_class) {
    return (size_classes[size_class].capacity + 63U) / 64;
}

static inline size_t slab_pool_number(size_t size_class) {
    return (sizeof(struct slab) + slab_words(size_class) * 8 - 1) / CACHE_LINE;
}

static inline struct pool *slab_pool_for(size_t size_class) {
    return &slab_pools[slab_pool_number(size_class)];
}

/* For a dead slab's descriptor that is in no list. */
static inline void slab_recycle(const struct caller *caller, struct slab *slab, size_t size_class) {
    shard_push(caller->shard, LIST_SPARE_SLABS + slab_pool_number(size_class), &slab->link);
}

static inline enum slab_state status_state(uint64_t status) {
    return (enum slab_state)(status & STATUS_STATE);
}

static inline size_t status_class(uint64_t status) {
    return status >> 8 & 0xff;
}

static inline int32_t status_free(uint64_t status) {
    return (int32_t)(status >> 32);
}

static inline uint64_t status_with_state(uint64_t status, enum slab_state state) {
    return (status & ~STATUS_STATE) | (uint64_t)state;
}

/* The slab that an address in a reservation lies in, or NULL. */
ALWAYS_INLINE struct slab *slab_at(const void *address) {
    return atomic_load_explicit(&granule_of(address)->slabs[unit_in_granule(address)],
                                memory_order_relaxed);
}

INTERNAL size_t slab_draining_class(const void *address);

/* The class of the small block that the address lies in, or 0. Safe for any address. */
ALWAYS_INLINE size_t class_of_address(const void *address) {
    const size_t bin = bin_of_address(address);
    return LIKELY(bin != 0) ? bin : slab_draining_class(address);
}

/* A new slab, held by the caller, with every block free. NULL if memory is refused. */
INTERNAL struct slab *slab_create(struct caller *caller, size_t size_class, bool idle_only);

/* Frees the units of a slab that has died. The descriptor may be recycled already. */
INTERNAL void slab_release_units(struct caller *caller, char *base, uint64_t status);

/* Says whether free may put the slab's blocks in a cache, if they are small. */
INTERNAL void slab_set_cacheable(const char *base, size_t size_class, bool cacheable);

/* The slab that a block of this class lies in. Stops the program if there is none. */
INTERNAL struct slab *slab_of_block(const void *block, size_t size_class);

/* The number of the block that starts at the address, or the capacity if none does. */
INTERNAL size_t slab_block_number(const struct slab *slab, size_t size_class, const void *address);

/* A block in a thread's cache does not count as free. */
static inline bool slab_block_is_free(struct slab *slab, size_t number) {
    return atomic_load_explicit(&slab->free[number / 64], memory_order_relaxed) >> number % 64 & 1;
}

/* For the holder: takes a group of four blocks that covers whole cache lines, if one is free, and
 * stores it as below. Returns 4 or 0. */
INTERNAL size_t slab_take_lines(struct slab *slab, size_t size_class, void **end);

/* For the holder: takes up to `wanted` blocks and stores them downwards from end[-1], lowest
 * address first. It stops short rather than split a cache line, unless that would leave it with
 * nothing and `must_take` is set. Leaves the count alone. */
INTERNAL size_t slab_take_blocks(struct slab *slab, size_t size_class, void **end, size_t wanted,
                                 bool must_take);

/* Sets the bits of the leading blocks that lie in this slab, at least one, and returns how many.
 * Leaves the count alone. Stops the program at a block that is free already or is no block. */
INTERNAL size_t slab_return_blocks(struct slab *slab, size_t size_class, void *const *blocks,
                                   size_t count);

/* For the holder of a swept slab: counts the pages under blocks that it took. False at the limit.
 */
INTERNAL bool slab_unpurge_blocks(struct slab *slab, size_t size_class, void *const *blocks,
                                  size_t count);

/* For the holder: whether any block lies on a purged page. */
INTERNAL bool slab_has_purged_blocks(const struct slab *slab, size_t size_class);

/* For the holder: takes a block whose pages seemed not to be purged, or gives NULL. */
INTERNAL void *slab_take_unpurged_block(struct slab *slab, size_t size_class);

/* For a thread that has pinned the slab: purges its free pages. Returns whether there were any. */
INTERNAL bool slab_purge_pages(struct purge *purge, struct slab *slab, size_t size_class);

#endif
