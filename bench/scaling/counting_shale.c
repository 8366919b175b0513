/* Shale's own source, with every atomic write, system call and operation counted. */
#define SHALE_OVERRIDE

#include "counts.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_in_own_cache(const volatile void *address);

/* Evaluates `object` once, and gives it as a pointer that the __atomic functions take. */
#define NOTED(object)                                                                              \
    ({                                                                                             \
        __auto_type noted = (object);                                                              \
        if (!is_in_own_cache(noted))                                                               \
            count_update(noted, __func__);                                                         \
        (__typeof__((void)0, *noted) *)noted;                                                      \
    })
#define SWAP(object, seen, value, success, failure)                                                \
    count_swap(__atomic_compare_exchange_n(NOTED(object), seen, value, false, success, failure))

#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_and_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_xor_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#define atomic_store_explicit(object, ...) __atomic_store_n(NOTED(object), __VA_ARGS__)
#define atomic_exchange_explicit(object, ...) __atomic_exchange_n(NOTED(object), __VA_ARGS__)
#define atomic_fetch_add_explicit(object, ...) __atomic_fetch_add(NOTED(object), __VA_ARGS__)
#define atomic_fetch_sub_explicit(object, ...) __atomic_fetch_sub(NOTED(object), __VA_ARGS__)
#define atomic_fetch_and_explicit(object, ...) __atomic_fetch_and(NOTED(object), __VA_ARGS__)
#define atomic_fetch_or_explicit(object, ...) __atomic_fetch_or(NOTED(object), __VA_ARGS__)
#define atomic_fetch_xor_explicit(object, ...) __atomic_fetch_xor(NOTED(object), __VA_ARGS__)
#define atomic_compare_exchange_strong_explicit(...) SWAP(__VA_ARGS__)
#define atomic_compare_exchange_weak_explicit(...) SWAP(__VA_ARGS__)

#undef atomic_store
#undef atomic_exchange
#undef atomic_fetch_add
#undef atomic_fetch_sub
#undef atomic_fetch_and
#undef atomic_fetch_or
#undef atomic_fetch_xor
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_weak
#define atomic_store(...) atomic_store_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_exchange(...) atomic_exchange_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(...) atomic_fetch_add_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(...) atomic_fetch_sub_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(...) atomic_fetch_and_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(...) atomic_fetch_or_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(...) atomic_fetch_xor_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(...) SWAP(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(...) SWAP(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

static long counted_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                                uintptr_t e, long f) {
    count_system_call();
    if (number != SYS_sched_getaffinity)
        return syscall(number, a, b, c, d, e, f);
    memset((void *)c, 0xff, SIMULATED_CPUS / 8);
    return SIMULATED_CPUS / 8;
}

#define syscall counted_system_call
#define sched_getcpu simulated_cpu

#include "shale.c"

/* No other thread writes there, and the fast paths do so in every call. */
static bool is_in_own_cache(const volatile void *address) {
    return (uintptr_t)address - (uintptr_t)fast_cache_get() < sizeof(struct cache);
}

static void *counted_unless_null(void *block) {
    if (block != NULL)
        count_operation();
    return block;
}

#define heap_allocate(...) counted_unless_null(heap_allocate(__VA_ARGS__))
#define heap_allocate_zeroed(...) counted_unless_null(heap_allocate_zeroed(__VA_ARGS__))
#define heap_allocate_aligned(...) counted_unless_null(heap_allocate_aligned(__VA_ARGS__))
#define heap_reallocate(...) counted_unless_null(heap_reallocate(__VA_ARGS__))
#define heap_free(block) heap_free(counted_unless_null(block))
#define heap_free_sized(block, size) heap_free_sized(counted_unless_null(block), size)

/* The C++ runtime's own operators call these. */
#include "override/linux/libc.c"
