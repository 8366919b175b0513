#include "core/size_class.h"

#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#define TIMES_1(value) value
#define TIMES_2(value) TWICE(value)
#define TIMES_4(value) TWICE(TIMES_2(value))
#define TIMES_8(value) TWICE(TIMES_4(value))
#define TIMES_16(value) TWICE(TIMES_8(value))
#define TIMES_32(value) TWICE(TIMES_16(value))
#define TIMES_64(value) TWICE(TIMES_32(value))
#define EIGHT_CLASSES(times, first)                                                                \
    times(first), times((first) + 1), times((first) + 2), times((first) + 3), times((first) + 4),  \
        times((first) + 5), times((first) + 6), times((first) + 7)

INTERNAL_DEFINITION const uint8_t class_by_bytes[TINY_MAX + 1] = {
    1, /* A request for nothing still gets a block of its own. */
    EIGHT_CLASSES(TIMES_16, 1),
    EIGHT_CLASSES(TIMES_16, 9),
    EIGHT_CLASSES(TIMES_32, 17),
    EIGHT_CLASSES(TIMES_64, 25),
};

INTERNAL_DEFINITION const uint8_t class_by_128_bytes[(SMALL_MAX - TINY_MAX) / 128] = {
    EIGHT_CLASSES(TIMES_1, 33), EIGHT_CLASSES(TIMES_2, 41),  EIGHT_CLASSES(TIMES_4, 49),
    EIGHT_CLASSES(TIMES_8, 57), EIGHT_CLASSES(TIMES_16, 65),
};

#define EIGHT_SIZES(after, step)                                                                   \
    (after) + (step), (after) + 2 * (step), (after) + 3 * (step), (after) + 4 * (step),            \
        (after) + 5 * (step), (after) + 6 * (step), (after) + 7 * (step), (after) + 8 * (step)
#define DOUBLING(from) EIGHT_SIZES(from, (from) / 8)

INTERNAL_DEFINITION const uint16_t class_sizes[CLASS_COUNT] = {
    0,
    EIGHT_SIZES(0, 16),
    DOUBLING(128),
    DOUBLING(256),
    DOUBLING(512),
    DOUBLING(1024),
    DOUBLING(2048),
    DOUBLING(4096),
    DOUBLING(8192),
    DOUBLING(16384),
};
