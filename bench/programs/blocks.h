/* Repeatable random sizes, and blocks that are really used. */
#ifndef BENCH_BLOCKS_H
#define BENCH_BLOCKS_H

#include "platform.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct random {
    uint64_t state;
};

/* A linear congruential step; the high half of the state is scaled to the bound. */
static inline size_t random_below(struct random *random, size_t bound) {
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((random->state >> 32) * bound >> 32);
}

/* Sizes from 16 bytes up to a power of two, as a count of octaves. */
enum size_range {
    TO_128_BYTES = 3,
    TO_256_BYTES = 4,
    TO_1_KIB = 6,
    TO_2_KIB = 7,
    TO_8_KIB = 9,
    TO_16_KIB = 10,
    TO_32_KIB = 11,
    TO_256_KIB = 14,
};

/* Every octave is as likely as any other. */
static inline size_t random_size(struct random *random, enum size_range range) {
    const size_t octave = (size_t)16 << random_below(random, (size_t)range);
    return octave + random_below(random, octave);
}

/* Writes the first byte, through a volatile pointer so that no compiler drops the block. */
static inline void *allocate(size_t size) {
    void *block = malloc(size);
    require(block != NULL, "allocate");
    *(volatile char *)block = 1;
    return block;
}

/* Writes to every page of a range. */
static inline void touch(void *block, size_t from, size_t to) {
    volatile char *bytes = block;
    for (size_t offset = from; offset < to; offset += 4 * KIB) {
        bytes[offset] = 1;
    }
    bytes[to - 1] = 1;
}

static inline void *allocate_touched(size_t size) {
    void *block = allocate(size);
    touch(block, 0, size);
    return block;
}

/* Resizes a block and touches what it gained. */
static inline void *grow_touched(void *block, size_t old_size, size_t new_size) {
    void *grown = realloc(block, new_size);
    require(grown != NULL, "reallocate");
    touch(grown, old_size, new_size);
    return grown;
}

/* Replaces randomly chosen members of a set of blocks, which may start as nulls. */
static inline void replace_at_random(void **blocks, size_t count, size_t replacements,
                                     struct random *random, enum size_range range) {
    for (size_t step = 0; step < replacements; step++) {
        void **slot = &blocks[random_below(random, count)];
        free(*slot);
        *slot = allocate(random_size(random, range));
    }
}

static inline void free_all(void *const *blocks, size_t count) {
    for (size_t index = 0; index < count; index++) {
        free(blocks[index]);
    }
}

#endif
