#include "core/size_class.h"

#include "pages/page_map.h"

#define TWICE(...) __VA_ARGS__, __VA_ARGS__
#define X1(value) value
#define X2(value) TWICE(value)
#define X4(value) TWICE(X2(value))
#define X8(value) TWICE(X4(value))
#define X16(value) TWICE(X8(value))
#define X32(value) TWICE(X16(value))
#define X64(value) TWICE(X32(value))
#define X128(value) TWICE(X64(value))
#define SEVEN(times, first)                                                                        \
    times(first), times((first) + 1), times((first) + 2), times((first) + 3), times((first) + 4),  \
        times((first) + 5), times((first) + 6)

/* clang-format off */
INTERNAL_DEFINITION const uint8_t class_by_16_bytes[SMALL_MAX / 16 + 1] = {
    1, /* A request for nothing still gets a block of its own. */
    1, SEVEN(X1, 2), 9, SEVEN(X1, 10),
    X2(17), SEVEN(X2, 18),
    X2(25), X2(26), SEVEN(X4, 27),
    X2(34), X2(35), X4(35), SEVEN(X8, 36),
    X2(43), X2(44), X4(44), X8(44), SEVEN(X16, 45),
    X4(52), X4(53), X8(53), X16(53), SEVEN(X32, 54),
    X16(61), X16(62), X32(62), SEVEN(X64, 63),
    X64(70), X64(71), SEVEN(X128, 72),
};

INTERNAL_DEFINITION const uint8_t class_by_2_kib[(SLAB_BLOCK_MAX - SMALL_MAX) / (2 * KIB)] = {
    79, 80, SEVEN(X2, 81),
    X2(88), X2(89), SEVEN(X4, 90),
};

#define FITTING(size, units) ((units) * UNIT / (size))
#define SLAB(size, units)                                                                          \
    {(((uint64_t)1 << 48) - 1) / (size) + 1, size, units,                                          \
     FITTING(size, units) < SLAB_MAX_BLOCKS ? FITTING(size, units) : SLAB_MAX_BLOCKS}
#define ONE_UNIT(after, step)                                                                      \
    SLAB((after) + (step), 1), SLAB((after) + 2 * (step), 1), SLAB((after) + 3 * (step), 1),       \
    SLAB((after) + 4 * (step), 1)
#define SPANS(after)                                                                               \
    {0, (after) / 4 * 5, 0, 0}, {0, (after) / 4 * 6, 0, 0}, {0, (after) / 4 * 7, 0, 0},            \
    {0, (after) * 2, 0, 0}

/* A slab has the fewest units that waste about a sixty-fourth or less and, if its blocks are small,
 * hold four. A class just over a power of two is there to waste little, so it may have more. */
INTERNAL_DEFINITION const struct size_class size_classes[CLASS_COUNT] = {
    {0, 0, 0, 0},
    ONE_UNIT(0, 16), ONE_UNIT(64, 16), ONE_UNIT(128, 16), ONE_UNIT(192, 16),
    ONE_UNIT(256, 32), ONE_UNIT(384, 32),
    SLAB(544, 1), SLAB(576, 1), SLAB(640, 2), SLAB(704, 1), SLAB(768, 1),
    SLAB(832, 2), SLAB(896, 1), SLAB(960, 1), SLAB(1024, 1),
    SLAB(1056, 2), SLAB(1152, 1), SLAB(1280, 3), SLAB(1408, 2), SLAB(1536, 2),
    SLAB(1664, 4), SLAB(1792, 1), SLAB(1920, 2), SLAB(2048, 1),
    SLAB(2080, 8), SLAB(2304, 1), SLAB(2560, 3), SLAB(2816, 4), SLAB(3072, 3),
    SLAB(3328, 7), SLAB(3584, 2), SLAB(3840, 4), SLAB(4096, 1),
    SLAB(4160, 16), SLAB(4608, 2), SLAB(5120, 5), SLAB(5632, 8), SLAB(6144, 3),
    SLAB(6656, 7), SLAB(7168, 4), SLAB(7680, 8), SLAB(8192, 2),
    SLAB(8448, 16), SLAB(9216, 4), SLAB(10240, 5), SLAB(11264, 9), SLAB(12288, 3),
    SLAB(13312, 9), SLAB(14336, 7), SLAB(15360, 15), SLAB(16384, 4),
    SLAB(17408, 16), SLAB(18432, 8), SLAB(20480, 5), SLAB(22528, 11), SLAB(24576, 6),
    SLAB(26624, 13), SLAB(28672, 7), SLAB(30720, 15), SLAB(32768, 8),
    SLAB(34 * KIB, 15), SLAB(36 * KIB, 9), SLAB(40 * KIB, 5), SLAB(44 * KIB, 11), SLAB(48 * KIB, 3),
    SLAB(52 * KIB, 13), SLAB(56 * KIB, 7), SLAB(60 * KIB, 15), SLAB(64 * KIB, 4),
    SLAB(68 * KIB, 13), SLAB(72 * KIB, 9), SLAB(80 * KIB, 5), SLAB(88 * KIB, 11), SLAB(96 * KIB, 6),
    SLAB(104 * KIB, 13), SLAB(112 * KIB, 7), SLAB(120 * KIB, 15), SLAB(128 * KIB, 8),
    SPANS(128 * KIB), SPANS(256 * KIB), SPANS(512 * KIB), SPANS(MIB), SPANS(2 * MIB),
    SLAB(64, 1), SLAB(512, 1), SLAB(4096, 1), SLAB(32768, 2),
};
/* clang-format on */
