/* Size classes. Class 0 stands for none.
 *
 *   small     to 32 KiB    in slabs    steps of 16 bytes to 256, then eight to each doubling, and
 *   middling  to 128 KiB   in slabs    from 512 a ninth just over the power of two
 *   middling  to 4 MiB     spans       four to each doubling
 *
 * Each of those has a bin in a thread's cache. Four more classes hold the bins' own arrays. */
#ifndef SHALE_CORE_SIZE_CLASS_H
#define SHALE_CORE_SIZE_CLASS_H

#include "base/arithmetic.h"

#define MIN_ALIGNMENT ((size_t)16)
#define SMALL_MAX (32 * KIB)
#define SLAB_BLOCK_MAX (128 * KIB)
#define MIDDLING_MAX (4 * MIB)

/* One past the last class of each kind. */
enum { SMALL_END = 79, SLAB_END = 97, BIN_COUNT = 117, CLASS_COUNT = 121 };

#ifndef SLAB_MAX_BLOCKS
#define SLAB_MAX_BLOCKS 1024
#endif

struct size_class {
    uint64_t reciprocal; /* 2^48 / size, rounded up. */
    uint32_t size;
    uint16_t units;    /* Of a slab. */
    uint16_t capacity; /* Its blocks. */
};

INTERNAL const struct size_class size_classes[CLASS_COUNT];
INTERNAL const uint8_t class_by_16_bytes[SMALL_MAX / 16 + 1];
INTERNAL const uint8_t class_by_2_kib[(SLAB_BLOCK_MAX - SMALL_MAX) / (2 * KIB)];

ALWAYS_INLINE size_t class_size(size_t size_class) {
    return size_classes[size_class].size;
}

ALWAYS_INLINE bool class_is_middling(size_t size_class) {
    return size_class - SMALL_END < BIN_COUNT - SMALL_END;
}

/* The smallest class that holds `size`, which is at most SMALL_MAX. */
ALWAYS_INLINE size_t class_of_size(size_t size) {
    return class_by_16_bytes[(size + 15) / 16];
}

ALWAYS_INLINE bool size_is_middling(size_t size) {
    return size - SMALL_MAX - 1 < MIDDLING_MAX - SMALL_MAX;
}

ALWAYS_INLINE size_t class_of_middling_size(size_t size) {
    if (size <= SLAB_BLOCK_MAX)
        return class_by_2_kib[(size - SMALL_MAX - 1) / (2 * KIB)];
    const size_t top = highest_bit(size - 1);
    return SLAB_END + 4 * (top - highest_bit(SLAB_BLOCK_MAX)) + ((size - 1) >> (top - 2)) - 4;
}

/* The class of an array of so many pointers, from 2 to 4,096. */
static inline size_t class_of_array(size_t count) {
    return BIN_COUNT + highest_bit(count - 1) / 3;
}

#endif
