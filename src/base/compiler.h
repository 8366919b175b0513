/* What C11 leaves to the compiler: linkage, inlining, branch hints and bit counting. */
#ifndef SHALE_BASE_COMPILER_H
#define SHALE_BASE_COMPILER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_MSC_VER) && !__STDC_HOSTED__
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
#else
#include <string.h>
#endif

#if defined(__GNUC__) || defined(__clang__)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten)) /* Inlines all that it calls, but what is NOINLINE. */
#define MAYBE_UNUSED __attribute__((unused))
#define PREFETCH(address) __builtin_prefetch(address, 1)
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

/* Makes the compiler compute the variable here, not fold it into a longer sequence later. */
#define KEEP_IN_REGISTER(variable) __asm__("" : "+r"(variable))

/* Both need a word that is not zero. */
ALWAYS_INLINE unsigned lowest_bit(uint64_t word) {
    return (unsigned)__builtin_ctzll(word);
}

ALWAYS_INLINE unsigned highest_bit(uint64_t word) {
    return 63U - (unsigned)__builtin_clzll(word);
}

#else
#include <intrin.h>

#define LIKELY(condition) (condition)
#define UNLIKELY(condition) (condition)
#define ALWAYS_INLINE static __forceinline
#define NOINLINE __declspec(noinline)
#define FLATTEN
#define MAYBE_UNUSED
#define PREFETCH(address) (void)(address)
#define ASSUME(condition) __assume(condition)
#define KEEP_IN_REGISTER(variable) (void)(variable)

ALWAYS_INLINE unsigned lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return index;
}

ALWAYS_INLINE unsigned highest_bit(uint64_t word) {
    unsigned long index;
    _BitScanReverse64(&index, word);
    return index;
}

#endif

/* Baseline x86-64 has no instruction for this, and the builtin would need the compiler's runtime.
 */
ALWAYS_INLINE unsigned count_bits(uint64_t word) {
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    word = (word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (unsigned)(word * UINT64_C(0x0101010101010101) >> 56);
}

/* Subtracts one, and says whether the result is negative. Another thread's store to the number may
 * be lost. Compilers would make three instructions of the relaxed load and store. */
ALWAYS_INLINE bool count_down(_Atomic ptrdiff_t *number) {
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__) && defined(__OPTIMIZE__)
    bool negative;
    __asm__("{subq $1, %0|sub %0, 1}" : "+m"(*(ptrdiff_t *)number), "=@ccs"(negative));
    return negative;
#else
    const ptrdiff_t left = atomic_load_explicit(number, memory_order_relaxed) - 1;
    atomic_store_explicit(number, left, memory_order_relaxed);
    return left < 0;
#endif
}

/* Each library is compiled as one translation unit (src/shale.c), in which whatever the modules
 * share is static: a program that links Shale sees only the public names. Every file also compiles
 * alone, for the linters. Headers declare with INTERNAL; a shared variable is defined with
 * INTERNAL_DEFINITION. */
#ifdef SHALE_ONE_UNIT
#define INTERNAL static MAYBE_UNUSED
#define INTERNAL_DEFINITION static
#else
#define INTERNAL extern
#define INTERNAL_DEFINITION
#endif

/* For a large static variable of zeroes. libshale.so is linked with its sections in order of name,
 * so these come last, and the small variables that every process touches share a page or two. */
#ifdef __ELF__
#define BULKY_FIRST __attribute__((section(".bss.zy"))) /* For one whose start is always used. */
#define BULKY __attribute__((section(".bss.zz")))
#else
#define BULKY_FIRST
#define BULKY
#endif

/* OS_CONSTRUCTOR(name) { ... } runs when the module is loaded, after libc is ready. */
#ifdef _MSC_VER
#pragma section(".CRT$XCU", read)
#define OS_CONSTRUCTOR(name)                                                                       \
    static void name(void);                                                                        \
    __pragma(comment(linker, "/include:shale_" #name))                                             \
        __declspec(allocate(".CRT$XCU")) void (*const shale_##name)(void) = name;                  \
    static void name(void)
#else
#define OS_CONSTRUCTOR(name) __attribute__((constructor)) static void name(void)
#endif

/* Reads an atomic variable that no other thread can be changing. gcc will not fold an atomic load
 * into another instruction, which the fast paths cannot afford. */
#define SETTLED(type, variable) (*(type const *)&(variable))

#define CACHE_LINE 64

#endif
