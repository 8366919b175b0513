/* Seeded sizes, and blocks whose contents show any overlap, loss or stray write. */
#ifndef TEST_BLOCKS_H
#define TEST_BLOCKS_H

#include "test.h"

#include <stdbool.h>

/* Any seed will do. */
static inline uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 24;
}

/* Spread evenly over the octaves from 16 to below `limit`, a power of two from 32. */
static inline size_t random_size(uint64_t *seed, size_t limit) {
    const unsigned octaves = (unsigned)__builtin_ctzll(limit) - 4;
    const size_t least = (size_t)16 << next_random(seed) % octaves;
    return least + next_random(seed) % least;
}

/* Hides a value from the compiler, which would otherwise warn of it or act on it. */
static inline size_t opaque(size_t value) {
    const volatile size_t hidden = value;
    return hidden;
}

static inline void *opaque_pointer(void *pointer) {
    void *const volatile hidden = pointer;
    return hidden;
}

/* The compiler would take the alignment on trust from the declaration of aligned_alloc. */
static inline bool is_aligned(const void *block, size_t alignment) {
    return block != NULL && opaque((uintptr_t)block) % alignment == 0;
}

static inline bool is_filled(const void *block, size_t size, int byte) {
    const unsigned char *bytes = (const unsigned char *)block;
    return size == 0 ||
           (bytes[0] == (unsigned char)byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* A stamped block begins with this, and the rest is filled with the low byte of `seal`. */
struct stamp {
    size_t size;
    uint64_t seal;
};

static inline uint64_t seal_of(const void *block, size_t size) {
    return (((uint64_t)(uintptr_t)block ^ size) * 0x9E3779B97F4A7C15U) >> 17;
}

static inline void *stamp(void *block, size_t size) {
    REQUIRE(is_aligned(block, 16) && size >= sizeof(struct stamp));
    struct stamp *head = (struct stamp *)block;
    head->size = size;
    head->seal = seal_of(block, size);
    memset(head + 1, (int)(head->seal & 0xFF), size - sizeof *head);
    return block;
}

static inline void *stamped_new(size_t size) {
    return stamp(malloc(size), size);
}

static inline void stamped_check(const void *block) {
    const struct stamp *head = (const struct stamp *)block;
    REQUIRE(head->seal == seal_of(block, head->size));
    REQUIRE(is_filled(head + 1, head->size - sizeof *head, (int)(head->seal & 0xFF)));
}

/* Accepts NULL. Breaks the seal, so that a block handed out twice fails its second check. */
static inline void stamped_free(void *block) {
    if (block != NULL) {
        stamped_check(block);
        ((volatile struct stamp *)block)->seal = 0;
        free(block);
    }
}

static inline void *stamped_resize(void *block, size_t size) {
    stamped_check(block);
    const struct stamp old = *(const struct stamp *)block;
    struct stamp *head = (struct stamp *)realloc(block, size);
    REQUIRE(head != NULL && head->size == old.size && head->seal == old.seal);
    const size_t kept = (size < old.size ? size : old.size) - sizeof old;
    REQUIRE(is_filled(head + 1, kept, (int)(old.seal & 0xFF)));
    return stamp(head, size);
}

/* Replaces random members of a small set of blocks `steps` times, then frees them all. */
static inline void churn(uint64_t seed, size_t steps, size_t size_limit) {
    void *blocks[128] = {NULL};
    for (size_t i = 0; i < steps; i++) {
        void **slot = &blocks[next_random(&seed) % COUNT_OF(blocks)];
        stamped_free(*slot);
        *slot = stamped_new(random_size(&seed, size_limit));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        stamped_free(blocks[i]);
}

#endif
