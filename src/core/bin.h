/* A thread's bins: for each class, an array of free blocks used as a stack. This is the data
 * structure alone, and core/cache.c decides what to do with it. */
#ifndef SHALE_CORE_BIN_H
#define SHALE_CORE_BIN_H

#include "core/size_class.h"
#include "pages/pool.h"

/* Only one thread writes these. They are atomic, and relaxed, so that statistics may read them.
 *
 * A bin's array starts with NULL, so one load serves both to pop and to find the bin empty. Its top
 * and end are distances in bytes from this struct, whose first word is zero too. So a bin of zeroes
 * is both empty and full, as that of class 0 always is.
 *
 *   end - 8 * capacity <= top <= end */
struct bins {
    _Atomic uintptr_t tops[BIN_COUNT]; /* Of each bin's newest block. */
    _Atomic uintptr_t ends[BIN_COUNT]; /* Of its last slot. */
    _Atomic uint16_t capacities[BIN_COUNT];
    size_t capacity_bytes; /* The sum of each capacity times its class's size. */
};

/* Arrays are records of these pools, with room for 6, 30 and 126 blocks. */
#define ARRAY_POOLS 3
INTERNAL struct pool array_pools[ARRAY_POOLS];

ALWAYS_INLINE void **bin_slot(const struct bins *bins, uintptr_t distance) {
    return (void **)((uintptr_t)bins + distance);
}

/* The newest block, or NULL. */
ALWAYS_INLINE void *bin_peek(const struct bins *bins, size_t bin) {
    void *block = *bin_slot(bins, SETTLED(uintptr_t, bins->tops[bin]));
    KEEP_IN_REGISTER(block);
    return block;
}

ALWAYS_INLINE bool bin_is_full(const struct bins *bins, size_t bin) {
    return SETTLED(uintptr_t, bins->tops[bin]) == SETTLED(uintptr_t, bins->ends[bin]);
}

/* Moves the top by so many slots, up or down. */
ALWAYS_INLINE void bin_move_top(struct bins *bins, size_t bin, ptrdiff_t slots) {
    atomic_store_explicit(&bins->tops[bin],
                          SETTLED(uintptr_t, bins->tops[bin]) + (uintptr_t)slots * sizeof(void *),
                          memory_order_relaxed);
}

/* For a bin that is not full. */
ALWAYS_INLINE void bin_push(struct bins *bins, size_t bin, void *block) {
    bin_slot(bins, SETTLED(uintptr_t, bins->tops[bin]))[1] = block;
    bin_move_top(bins, bin, 1);
}

ALWAYS_INLINE size_t bin_capacity(const struct bins *bins, size_t bin) {
    return SETTLED(uint16_t, bins->capacities[bin]);
}

/* The slots, from that of the oldest block. */
ALWAYS_INLINE void **bin_blocks(const struct bins *bins, size_t bin) {
    return bin_slot(bins, SETTLED(uintptr_t, bins->ends[bin])) - bin_capacity(bins, bin) + 1;
}

ALWAYS_INLINE size_t bin_count(const struct bins *bins, size_t bin) {
    const uintptr_t room =
        SETTLED(uintptr_t, bins->ends[bin]) - SETTLED(uintptr_t, bins->tops[bin]);
    return bin_capacity(bins, bin) - room / sizeof(void *);
}

/* Between these two the oldest `count` blocks are passed on. The bin seems empty meanwhile, or
 * bin_holds would find a block that another thread already has. The first returns `held`. */
ALWAYS_INLINE size_t bin_begin_flush(struct bins *bins, size_t bin) {
    const size_t held = bin_count(bins, bin);
    bin_move_top(bins, bin, -(ptrdiff_t)held);
    return held;
}

INTERNAL void bin_end_flush(struct bins *bins, size_t bin, size_t held, size_t count);

/* The capacity is at least the count, and at most 126. False, with the bin as it was, if memory for
 * a new array is refused, which cannot be for a capacity of 0. */
INTERNAL bool bin_resize(struct bins *bins, size_t bin, size_t capacity);

/* Any thread may ask, while the owner is changing the bin. For reports of misuse. */
INTERNAL bool bin_holds(const struct bins *bins, size_t bin, const void *block);

#endif
