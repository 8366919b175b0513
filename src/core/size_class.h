/* Size classes: steps of 16 bytes up to 256, then eight to each doubling up to 32 KiB.
 * Class 0 stands for "not a small block". */
#ifndef SHALE_CORE_SIZE_CLASS_H
#define SHALE_CORE_SIZE_CLASS_H

#include "core/arithmetic.h"

#define MIN_ALIGNMENT ((size_t)16)
#define SMALL_MAX (32 * KIB)
#define CLASS_COUNT 73

INTERNAL const uint8_t class_by_sixteens[SMALL_MAX / 16 + 1];

/* The smallest class that holds `size`, which is at most SMALL_MAX. */
ALWAYS_INLINE size_t class_of_size(size_t size) {
    return class_by_sixteens[(size + 15) / 16];
}

static inline size_t class_size(size_t size_class) {
    if (size_class <= 16)
        return size_class * 16;
    return (8 + size_class % 8) << (size_class / 8 + 3);
}

#endif
