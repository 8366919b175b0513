/* What a caller gets that looks past Shale for a function of libc's allocator. A stand-in works on
 * Shale's heap and takes libc's blocks too. It never calls a wrapper, which may be its caller. */
#ifndef SHALE_OVERRIDE_LINUX_STAND_INS_H
#define SHALE_OVERRIDE_LINUX_STAND_INS_H

#include "modes/mode.h"
#include "os/linux/symbols.h"
#include "override/linux/passing.h"

/* In three groups: those that only deep binding needs; those that act on what the rest of the
 * process has allocated; and the loader's, which can open a library with deep binding. */
/* clang-format off */
#define EACH_STAND_IN(DO)                                                                          \
    DO(malloc) DO(calloc) DO(posix_memalign) DO(aligned_alloc) DO(memalign) DO(valloc) DO(pvalloc) \
    DO(__libc_malloc) DO(__libc_calloc) DO(__libc_memalign) DO(__libc_valloc) DO(__libc_pvalloc)   \
    DO(mallopt) DO(mallinfo) DO(mallinfo2) DO(malloc_stats) DO(malloc_info)                        \
                                                                                                   \
    DO(free) DO(__libc_free) DO(free_sized) DO(free_aligned_sized) DO(realloc) DO(__libc_realloc)  \
    DO(malloc_usable_size) DO(malloc_trim)                                                         \
                                                                                                   \
    DO(dlopen) DO(dlmopen)
/* clang-format on */

#define STAND_IN_INDEX(name) FOR_##name,
enum stand_in {
    EACH_STAND_IN(STAND_IN_INDEX) STAND_IN_COUNT,
    FIRST_FOR_LOOKUPS = FOR_free,
    FIRST_OF_LOADER = FOR_dlopen
};

#define STAND_IN_TEXT(name) #name,
static const char stand_in_names[STAND_IN_COUNT][20] = {EACH_STAND_IN(STAND_IN_TEXT)};

/* In loader_calls.c. */
#define OWN_ENTRY(name) extern void name(void) __attribute__((visibility("hidden")))
OWN_ENTRY(shale_libc_dlopen);
OWN_ENTRY(shale_libc_dlmopen);

static bool goes_to_libc(const void *block) {
    return block != NULL && heap_disowns(block) &&
           (!only_libc_is_behind() || neighbour_may_own(block));
}

static void free_either(void *block) {
    if (goes_to_libc(block))
        OF_LIBC(free)(block);
    else
        heap_free(block);
}

static void *realloc_either(void *block, size_t size) {
    return goes_to_libc(block) ? OF_LIBC(realloc)(block, size) : heap_reallocate(block, size);
}

static size_t size_of_either(void *block) {
    return goes_to_libc(block) ? OF_LIBC(malloc_usable_size)(block) : heap_usable_size(block);
}

static int trim_both(size_t keep) {
    return (heap_trim() != 0) | OF_LIBC(malloc_trim)(keep);
}

/* Shale's function of the same name serves, and Valgrind then replaces it, unless it would refuse a
 * block of libc's or pass it to something else. NULL if the program keeps that name to itself. */
static procedure stand_in(size_t name) {
    const procedure own = function_of(own_module_before(libc_module()), stand_in_names[name]);
    const bool serves = own != NULL && only_libc_is_behind() && !mode_is_on(MODE_HARDEN);
    switch (name) {
    case FOR_free:
    case FOR___libc_free:
        return serves ? own : (procedure)free_either;
    case FOR_realloc:
    case FOR___libc_realloc:
        return serves ? own : (procedure)realloc_either;
    case FOR_malloc_usable_size:
        return serves ? own : (procedure)size_of_either;
    case FOR_malloc_trim:
        return (procedure)trim_both;
    case FOR_dlopen:
        return shale_libc_dlopen;
    case FOR_dlmopen:
        return shale_libc_dlmopen;
    default:
        return own;
    }
}

/* False where Shale is not the allocator that libc's would have been. */
static bool stand_ins_are_used(void) {
    return !stands_aside() && neighbour_exists();
}

#endif
