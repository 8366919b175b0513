/* Slabs: spans cut into blocks of one class. No thread owns one, and its blocks hold no metadata.
 */
#ifndef SHALE_CORE_SLAB_H
#define SHALE_CORE_SLAB_H

#include "pages/page_map.h"
#include "pages/pool.h"

#ifndef SLAB_MAX_BLOCKS
#define SLAB_MAX_BLOCKS 1024
#endif
#define SLAB_MAX_UNITS 16
#define SLAB_WORDS ((SLAB_MAX_BLOCKS + 63) / 64)

/* The finest page: a slab's `hollow` has a bit for each. */
#define SLAB_PAGE (4 * KIB)

/* core/central.c has the table of changes. */
enum slab_state {
    SLAB_DEAD,     /* No units. The descriptor is unused, or still in a stack. */
    SLAB_UNLISTED, /* In no stack: too few blocks are free. */
    SLAB_LISTED,   /* In a stack, or about to be pushed. */
    SLAB_HELD      /* One thread is taking blocks. */
};

/* `status` holds the state in bits 0-7, the class in 8-15, the units in 16-23 and a signed count of
 * free blocks from bit 32. Bits are set before they are counted, so the count of a slab that is not
 * held may lag, or dip below zero, but never overstates. When it reaches the capacity, no thread
 * has a block or is still returning one.
 *
 * The plain fields are written before the first status is, and may be read only by a thread that
 * keeps the slab alive: by holding it, by pinning it, or by having a block that is not counted. */
struct slab {
    _Alignas(CACHE_LINE) struct link link;
    _Atomic uint64_t status;
    _Atomic uint64_t hollow; /* Pages purged and not used since. Only a hint, so relaxed. */
    char *base;
    uint64_t reciprocal; /* 2^48 / block_size, rounded up. */
    uint32_t block_size;
    uint16_t capacity;
    uint8_t units;
    uint8_t size_class;
    /* Set with release and cleared with acquire, which hands a block's contents on. */
    _Atomic uint64_t free[SLAB_WORDS];
};

INTERNAL struct pool slab_pool;

#define STATUS_ONE_FREE ((uint64_t)1 << 32)

static inline enum slab_state status_state(uint64_t status) {
    return (enum slab_state)(status & 0xff);
}

static inline size_t status_class(uint64_t status) {
    return status >> 8 & 0xff;
}

static inline size_t status_size(uint64_t status) {
    return (status >> 16 & 0xff) * UNIT;
}

static inline int32_t status_free(uint64_t status) {
    return (int32_t)(status >> 32);
}

static inline uint64_t status_with_state(uint64_t status, enum slab_state state) {
    return (status & ~(uint64_t)0xff) | (uint64_t)state;
}

/* A new slab, held by the caller, with every block free. NULL if memory is refused. */
INTERNAL struct slab *slab_create(size_t size_class);

/* Frees the units of a slab that has died. The descriptor may be recycled already. */
INTERNAL void slab_release_units(char *base, size_t size);

/* The slab that a block of this class lies in. Stops the program if there is none. */
INTERNAL struct slab *slab_of_block(const void *block, size_t size_class);

/* Starts loading the descriptors of some blocks, which atomic updates would wait for one by one. */
INTERNAL void slab_prefetch(void *const *blocks, size_t count);

/* Whether the address is the start of one of the slab's blocks, and whether that block's bit is
 * set. A block in a thread's cache does not count as free. */
INTERNAL bool slab_has_block_at(const struct slab *slab, const void *address);
INTERNAL bool slab_block_is_free(struct slab *slab, const void *block);

/* For the holder: takes up to `wanted` blocks and stores them downwards from end[-1], lowest
 * address first. It stops short rather than split a cache line, unless that would leave it with
 * nothing and `must_take` is set. Leaves the count alone. */
INTERNAL size_t slab_take_blocks(struct slab *slab, void **end, size_t wanted, bool must_take);

/* Sets the bits of the leading blocks that lie in this slab, at least one, and returns how many.
 * Leaves the count alone. Stops the program at a block that is free already or is no block. */
INTERNAL size_t slab_return_blocks(struct slab *slab, void *const *blocks, size_t count);

/* For a thread that has pinned the slab: purges its free pages and returns their size. */
INTERNAL size_t slab_purge_pages(struct slab *slab);

#endif
