/* Named checks, the source of every random choice, and what the harness tells ThreadSanitizer. */
#ifndef VERIFY_CHECKS_H
#define VERIFY_CHECKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define CHECK(name, condition)                                                                     \
    ((condition) ? (void)0 : check_failed(name, #condition, __FILE__, __LINE__))

static inline _Noreturn void check_failed(const char *name, const char *condition, const char *file,
                                          int line) {
    fprintf(stderr, "check failed: %s: %s at %s:%d\n", name, condition, file, line);
    abort();
}

/* A seeded generator or, if `bytes` is set, a fuzzer's input followed by zeroes. */
struct choices {
    uint64_t state;
    const uint8_t *bytes;
    size_t left;
};

static inline uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return value ^ value >> 32;
}

/* A number below `count`. */
static inline size_t choose(struct choices *choices, size_t count) {
    if (choices->bytes == NULL)
        return scramble(++choices->state) % count;
    size_t value = 0;
    for (size_t range = count - 1; range != 0 && choices->left != 0; range >>= 8, choices->left--)
        value = value << 8 | *choices->bytes++;
    return value % count;
}

static inline struct choices seeded(uint64_t seed, uint64_t stream) {
    return (struct choices){.state = scramble(scramble(seed) + stream)};
}

/* The harness itself is never instrumented, so it orders nothing that it does not declare. These
 * are null in a program without ThreadSanitizer. */
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
__attribute__((weak)) void __tsan_write8(void *address);

static inline void declare_acquire(void *address) {
    if (__tsan_acquire != NULL)
        __tsan_acquire(address);
}

static inline void declare_release(void *address) {
    if (__tsan_release != NULL)
        __tsan_release(address);
}

static inline void declare_write(void *address) {
    if (__tsan_write8 != NULL)
        __tsan_write8(address);
}

#endif
