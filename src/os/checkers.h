/* Describes memory to Valgrind's Memcheck and to AddressSanitizer. Everything here is empty unless
 * the library is built with SHALE_CHECKERS, and does nothing unless the process runs under one of
 * the two. The library itself must then be compiled without -fsanitize=address. */
#ifndef SHALE_OS_CHECKERS_H
#define SHALE_OS_CHECKERS_H

#include "base/compiler.h"

#ifdef SHALE_CHECKERS

#include <valgrind/memcheck.h>

/* Weak, so that one build serves programs with and without the sanitizer's runtime. */
#define SANITIZER_CALL(name, symbol)                                                               \
    extern void name(const volatile void *address, size_t size) __asm__(symbol)                    \
        __attribute__((weak))
SANITIZER_CALL(sanitizer_poison, "__asan_poison_memory_region");
SANITIZER_CALL(sanitizer_unpoison, "__asan_unpoison_memory_region");
SANITIZER_CALL(sanitizer_add_root, "__lsan_register_root_region");

#define CHECKERS_BUILT_IN true
#define CHECKER_PRESENT (sanitizer_poison != NULL || RUNNING_ON_VALGRIND != 0)
#define TELL_VALGRIND(request) request
#define TELL_SANITIZER(call, address, size) ((call) != NULL ? (call)(address, size) : (void)0)

#else

#define CHECKERS_BUILT_IN false
#define CHECKER_PRESENT false
#define TELL_VALGRIND(request) ((void)0)
#define TELL_SANITIZER(call, address, size) ((void)(address), (void)(size))

#endif

static inline bool checker_is_present(void) {
    return CHECKER_PRESENT;
}

/* Any access is an error from now on. AddressSanitizer can forbid only the end of each aligned 8
 * bytes. Allow memory again before the core or the OS gets it back. */
static inline void checker_forbid(const void *address, size_t size) {
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_NOACCESS(address, size));
    TELL_SANITIZER(sanitizer_poison, address, size);
}

/* The memory may be used, and its contents count as uninitialised. */
static inline void checker_allow(const void *address, size_t size) {
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_UNDEFINED(address, size));
    TELL_SANITIZER(sanitizer_unpoison, address, size);
}

/* The memory may be used, and its contents count as initialised. */
static inline void checker_allow_initialised(const void *address, size_t size) {
    TELL_VALGRIND((void)VALGRIND_MAKE_MEM_DEFINED(address, size));
    TELL_SANITIZER(sanitizer_unpoison, address, size);
}

/* A heap block begins or ends its life. Valgrind records the stack, for its reports. */
static inline void checker_note_allocation(const void *block, size_t size, bool zeroed) {
    (void)zeroed;
    TELL_VALGRIND(VALGRIND_MALLOCLIKE_BLOCK(block, size, 0, zeroed));
    TELL_SANITIZER(sanitizer_unpoison, block, size);
}

static inline void checker_note_free(const void *block) {
    (void)block;
    TELL_VALGRIND(VALGRIND_FREELIKE_BLOCK(block, 0));
}

/* Between these two, the thread's own loads and stores may touch forbidden memory. */
static inline void checker_look_away(void) {
    TELL_VALGRIND(VALGRIND_DISABLE_ERROR_REPORTING);
}

static inline void checker_look_again(void) {
    TELL_VALGRIND(VALGRIND_ENABLE_ERROR_REPORTING);
}

/* The range may come to hold the only pointer to a block of the sanitizer's own heap. */
static inline void checker_note_mapping(const void *address, size_t size) {
    TELL_SANITIZER(sanitizer_add_root, address, size);
}

#endif
