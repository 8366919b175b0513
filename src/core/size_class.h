/* Size classes: steps of 16 bytes up to 256, then eight to each doubling up to 32 KiB.
 * Class 0 stands for "not a small block". */
#ifndef SHALE_CORE_SIZE_CLASS_H
#define SHALE_CORE_SIZE_CLASS_H

#include "base/arithmetic.h"

#define MIN_ALIGNMENT ((size_t)16)
#define SMALL_MAX (32 * KIB)
#define CLASS_COUNT 73

/* The common sizes index a table directly. The classes above them are multiples of 128. */
#define TINY_MAX KIB
INTERNAL const uint8_t class_by_bytes[TINY_MAX + 1];
INTERNAL const uint8_t class_by_128_bytes[(SMALL_MAX - TINY_MAX) / 128];

/* The smallest class that holds `size`, which is at most SMALL_MAX. */
ALWAYS_INLINE size_t class_of_size(size_t size) {
    return LIKELY(size <= TINY_MAX) ? class_by_bytes[size]
                                    : class_by_128_bytes[(size - TINY_MAX - 1) / 128];
}

INTERNAL const uint16_t class_sizes[CLASS_COUNT];

ALWAYS_INLINE size_t class_size(size_t size_class) {
    return class_sizes[size_class];
}

#endif
