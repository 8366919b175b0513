/* What -fsanitize=thread makes the compiler call, in place of the sanitizer's own library. */
#include "counts.h"

#include <stddef.h>

/* NOLINTBEGIN: the compiler fixes these names and parameters. */
#define HOOK(type, name, parameters)                                                               \
    __attribute__((visibility("hidden"))) type __tsan_##name parameters;                           \
    type __tsan_##name parameters

#define CALLER __builtin_return_address(0)
#define ORDER __attribute__((unused)) int

static THREAD_LOCAL unsigned depth;
static THREAD_LOCAL bool is_asking_shale;

/* Shale is slow to say that an address is not in its heap, so such pages are remembered. */
static bool is_outside_heap(const volatile void *address) {
    static THREAD_LOCAL uintptr_t known[64];
    const uintptr_t page = (uintptr_t)address / 4096;
    if (known[page % 64] != page && !is_in_heap(address))
        known[page % 64] = page;
    return known[page % 64] == page;
}

/* The two questions run Shale's code, which calls these hooks again. */
static bool is_counted(const volatile void *address) {
    if (is_asking_shale)
        return false;
    is_asking_shale = true;
    const bool counted = !is_in_own_cache(address) && is_outside_heap(address);
    is_asking_shale = false;
    return counted;
}

static void note_load(const volatile void *address) {
    if (is_counted(address))
        count_load(address);
}

static void note_store(const volatile void *address, const void *code) {
    if (is_counted(address))
        count_store(address, code);
}

HOOK(void, init, (void)) {}

HOOK(void, func_entry, (__attribute__((unused)) void *caller)) {
    if (depth++ == 0)
        count_operation();
}

HOOK(void, func_exit, (void)) {
    depth--;
}

HOOK(void, read_range, (const char *start, size_t size)) {
    for (size_t offset = 0; offset < size; offset += LINE_SIZE)
        note_load(start + offset);
}

HOOK(void, write_range, (const char *start, size_t size)) {
    for (size_t offset = 0; offset < size; offset += LINE_SIZE)
        note_store(start + offset, CALLER);
}

#define PLAIN_HOOKS(bytes)                                                                         \
    HOOK(void, read##bytes, (const void *address)) {                                               \
        note_load(address);                                                                        \
    }                                                                                              \
    HOOK(void, write##bytes, (const void *address)) {                                              \
        note_store(address, CALLER);                                                               \
    }

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)

#define UPDATE_HOOK(bits, type, name, builtin)                                                     \
    HOOK(type, atomic##bits##_##name, (volatile type * word, type value, ORDER order)) {           \
        note_store(word, CALLER);                                                                  \
        return builtin(word, value, __ATOMIC_SEQ_CST);                                             \
    }

#define SWAP_HOOK(bits, type, strength)                                                            \
    HOOK(bool, atomic##bits##_compare_exchange_##strength,                                         \
         (volatile type * word, type * seen, type value, ORDER success, ORDER failure)) {          \
        note_store(word, CALLER);                                                                  \
        return __atomic_compare_exchange_n(word, seen, value, false, __ATOMIC_SEQ_CST,             \
                                           __ATOMIC_SEQ_CST);                                      \
    }

#define ATOMIC_HOOKS(bits, type)                                                                   \
    HOOK(type, atomic##bits##_load, (const volatile type *word, ORDER order)) {                    \
        note_load(word);                                                                           \
        return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                            \
    }                                                                                              \
    HOOK(void, atomic##bits##_store, (volatile type * word, type value, ORDER order)) {            \
        note_store(word, CALLER);                                                                  \
        __atomic_store_n(word, value, __ATOMIC_SEQ_CST);                                           \
    }                                                                                              \
    UPDATE_HOOK(bits, type, exchange, __atomic_exchange_n)                                         \
    UPDATE_HOOK(bits, type, fetch_add, __atomic_fetch_add)                                         \
    UPDATE_HOOK(bits, type, fetch_sub, __atomic_fetch_sub)                                         \
    UPDATE_HOOK(bits, type, fetch_and, __atomic_fetch_and)                                         \
    UPDATE_HOOK(bits, type, fetch_or, __atomic_fetch_or)                                           \
    UPDATE_HOOK(bits, type, fetch_xor, __atomic_fetch_xor)                                         \
    SWAP_HOOK(bits, type, strong)                                                                  \
    SWAP_HOOK(bits, type, weak)

ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)

HOOK(void, atomic_thread_fence, (ORDER order)) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

HOOK(void, atomic_signal_fence, (ORDER order)) {}
/* NOLINTEND */
