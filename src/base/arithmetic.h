/* Sizes, alignments and runs of bits. */
#ifndef SHALE_BASE_ARITHMETIC_H
#define SHALE_BASE_ARITHMETIC_H

#include "base/compiler.h"

_Static_assert(sizeof(void *) == 8, "Shale supports 64-bit targets only");

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t clamp(size_t value, size_t least, size_t most) {
    return smaller(larger(value, least), most);
}

/* a - b, or 0 if that would be negative. */
static inline size_t excess(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

static inline size_t distance(size_t a, size_t b) {
    return larger(a, b) - smaller(a, b);
}

static inline bool is_power_of_two(size_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

/* The step is a power of two. */
static inline size_t round_down(size_t value, size_t step) {
    return value & ~(step - 1);
}

static inline size_t round_up(size_t value, size_t step) {
    return round_down(value + step - 1, step);
}

/* The product, or SIZE_MAX, which no allocation can meet, if it overflows. */
static inline size_t saturating_product(size_t a, size_t b) {
    return (a | b) >> 32 != 0 && b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/* Bits [first, first + count), where 1 <= count and first + count <= 64. */
static inline uint64_t bit_run(size_t first, size_t count) {
    return UINT64_MAX >> (64 - count) % 64 << first;
}

static inline unsigned trailing_ones(uint64_t word) {
    return word == UINT64_MAX ? 64 : lowest_bit(~word);
}

static inline unsigned leading_ones(uint64_t word) {
    return word == UINT64_MAX ? 64 : 63 - highest_bit(~word);
}

struct run {
    size_t first;
    size_t count;
};

/* Removes the lowest run of ones from a word that is not zero. */
static inline struct run take_lowest_run(uint64_t *word) {
    const unsigned first = lowest_bit(*word);
    const unsigned count = trailing_ones(*word >> first);
    *word &= ~bit_run(first, count);
    return (struct run){first, count};
}

/* The part of bits [first, end) of a long bitmap that lies in one of the words they touch. */
static inline uint64_t bits_in_word(size_t first, size_t end, size_t word) {
    const size_t from = larger(first, word * 64);
    return bit_run(from % 64, smaller(end, word * 64 + 64) - from);
}

#endif
