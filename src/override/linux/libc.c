/* The malloc family under libc's names, with glibc's treatment of odd arguments. A static link
 * needs the whole set, or libc's own allocator is pulled in beside it. */
#include "shale.h"

#include "api/allocate.h"
#include "base/options.h"
#include "override/linux/passing.h"

#include <malloc.h>
#include <stdlib.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own are reserved. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);
void cfree(void *block);
void *pvalloc(size_t size);
int malloc_trim(size_t keep);
int mallopt(int parameter, int value);

static NOINLINE void *malloc_unless_aside(size_t size) {
    return IS_PASSED_ON(malloc) ? NEIGHBOUR(behind, malloc)(size) : heap_allocate_slowly(size);
}

static NOINLINE void *malloc_on_miss(size_t size) {
    return LIKELY(neighbours_role() == ROLE_IN_FRONT) ? heap_allocate_slowly(size)
                                                      : malloc_unless_aside(size);
}

/* A thread's fast cache is empty unless Shale is in front, so the fast paths need not ask. */
void *malloc(size_t size) {
    void *const block = cache_pop(fast_cache_get(), size);
    return LIKELY(block != NULL) ? block : malloc_on_miss(size);
}

void free(void *block) {
    heap_free(block);
}

static NOINLINE void *calloc_unless_aside(size_t count, size_t size) {
    return IS_PASSED_ON(calloc) ? NEIGHBOUR(behind, calloc)(count, size)
                                : heap_allocate_zeroed(count, size);
}

void *calloc(size_t count, size_t size) {
    return LIKELY(neighbours_role() == ROLE_IN_FRONT) ? heap_allocate_zeroed(count, size)
                                                      : calloc_unless_aside(count, size);
}

static NOINLINE void *realloc_unless_aside(void *block, size_t size) {
    return IS_PASSED_ON(realloc) && heap_disowns(block) ? NEIGHBOUR(behind, realloc)(block, size)
                                                        : heap_reallocate(block, size);
}

void *realloc(void *block, size_t size) {
    return LIKELY(neighbours_role() == ROLE_IN_FRONT) ? heap_reallocate(block, size)
                                                      : realloc_unless_aside(block, size);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    return IS_PASSED_ON(posix_memalign) ? NEIGHBOUR(behind, posix_memalign)(result, alignment, size)
                                        : shale_posix_memalign(result, alignment, size);
}

/* An odd alignment is rounded up to a power of two. */
static void *allocate_loosely_aligned(size_t alignment, size_t size) {
    if (alignment > SIZE_MAX / 2 + 1) {
        os_set_errno(OS_EINVAL);
        return NULL;
    }
    return heap_allocate_aligned((size_t)2 << highest_bit(larger(alignment, 2) - 1), size);
}

void *memalign(size_t alignment, size_t size) {
    return IS_PASSED_ON(memalign) ? NEIGHBOUR(behind, memalign)(alignment, size)
                                  : allocate_loosely_aligned(alignment, size);
}

/* As in glibc before 2.38. Later ones refuse an odd alignment, which no working program needs. */
void *aligned_alloc(size_t alignment, size_t size) {
    return IS_PASSED_ON(aligned_alloc) ? NEIGHBOUR(behind, aligned_alloc)(alignment, size)
                                       : allocate_loosely_aligned(alignment, size);
}

void *valloc(size_t size) {
    return IS_PASSED_ON(valloc) ? NEIGHBOUR(behind, valloc)(size)
                                : heap_allocate_aligned(os_page_size(), size);
}

static void *allocate_whole_pages(size_t size) {
    const size_t page = os_page_size();
    return heap_allocate_aligned(page, size > SIZE_MAX - page ? size : round_up(size, page));
}

void *pvalloc(size_t size) {
    return IS_PASSED_ON(pvalloc) ? NEIGHBOUR(behind, pvalloc)(size) : allocate_whole_pages(size);
}

size_t malloc_usable_size(void *block) {
    return heap_usable_size(block);
}

/* A program that brings its own malloc need not define the next four, which libc builds on the
 * basic calls. So must Shale. */
void *reallocarray(void *block, size_t count, size_t size) {
    const size_t total = saturating_product(count, size);
    if (is_in_front())
        return heap_reallocate(block, total);
    if (total != SIZE_MAX)
        return NEIGHBOUR(front, realloc)(block, total);
    os_set_errno(OS_ENOMEM);
    return NULL;
}

void free_sized(void *block, size_t size) {
    process_free_sized(block, size);
}

void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    process_free_sized(block, size);
}

void cfree(void *block) {
    process_free(block);
}

/* `keep` is padding for the top of glibc's heap, and Shale's has no top. */
int malloc_trim(size_t keep) {
    return IS_PASSED_ON(malloc_trim) ? NEIGHBOUR(behind, malloc_trim)(keep) : heap_trim() != 0;
}

/* glibc keeps a free top of its heap up to the trim threshold, and the padding after a trim. It
 * maps no block below the mapping threshold, and none at all if their number is limited to 0. The
 * other parameters tune what Shale does not have. */
static int tune(int parameter, int value) {
    enum { MAX_FAST = 1, TRIM_THRESHOLD = -1, TOP_PAD = -2, MAP_THRESHOLD = -3, MAP_COUNT = -4 };
    enum { LARGEST_FAST_BLOCK = 160 };
    static counter trim_threshold, padding, map_threshold, never_maps;
    const size_t unbounded = SIZE_MAX / 2;
    const size_t bytes = value < 0 ? unbounded : (size_t)value;
    if (parameter == TRIM_THRESHOLD)
        counter_set(&trim_threshold, bytes);
    else if (parameter == TOP_PAD)
        counter_set(&padding, bytes);
    else if (parameter == MAP_THRESHOLD)
        counter_set(&map_threshold, larger(bytes, 2) - 1);
    else if (parameter == MAP_COUNT)
        counter_set(&never_maps, value <= 0);
    else
        return parameter != MAX_FAST || bytes <= LARGEST_FAST_BLOCK;
    counter_set(&option_values[OPTION_KEEP_AT_LEAST],
                larger(counter_get(&trim_threshold), counter_get(&padding)));
    counter_set(&option_values[OPTION_MAP_ABOVE],
                counter_get(&never_maps) ? unbounded : counter_get(&map_threshold));
    return 1;
}

int mallopt(int parameter, int value) {
    return IS_PASSED_ON(mallopt) ? NEIGHBOUR(behind, mallopt)(parameter, value)
                                 : tune(parameter, value);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A wrapper of malloc reaches the real one by these names. The wrapper may be what is behind Shale,
 * so whatever they pass on goes straight to libc. */
#define LIBC_NAME(name) __typeof__(name) libc_##name __asm__("__libc_" #name)
#define GOES_TO_LIBC(name) (stands_aside() && OF_LIBC(name) != NULL)

LIBC_NAME(malloc);
LIBC_NAME(free);
LIBC_NAME(calloc);
LIBC_NAME(realloc);
LIBC_NAME(reallocarray);
LIBC_NAME(memalign);
LIBC_NAME(valloc);
LIBC_NAME(pvalloc);
LIBC_NAME(mallopt);

static bool would_reach_a_wrapper(const void *block) {
    return NEIGHBOUR(libc, free) != NULL && block != NULL && heap_disowns(block);
}

void *libc_malloc(size_t size) {
    return GOES_TO_LIBC(malloc) ? OF_LIBC(malloc)(size) : heap_allocate(size);
}

void libc_free(void *block) {
    if (would_reach_a_wrapper(block))
        NEIGHBOUR(libc, free)(block);
    else
        heap_free(block);
}

void *libc_calloc(size_t count, size_t size) {
    return GOES_TO_LIBC(calloc) ? OF_LIBC(calloc)(count, size) : heap_allocate_zeroed(count, size);
}

void *libc_realloc(void *block, size_t size) {
    const bool passed = block == NULL ? GOES_TO_LIBC(realloc) : would_reach_a_wrapper(block);
    return passed ? OF_LIBC(realloc)(block, size) : heap_reallocate(block, size);
}

void *libc_reallocarray(void *block, size_t count, size_t size) {
    return libc_realloc(block, saturating_product(count, size));
}

void *libc_memalign(size_t alignment, size_t size) {
    return GOES_TO_LIBC(memalign) ? OF_LIBC(memalign)(alignment, size)
                                  : allocate_loosely_aligned(alignment, size);
}

void *libc_valloc(size_t size) {
    return GOES_TO_LIBC(valloc) ? OF_LIBC(valloc)(size)
                                : heap_allocate_aligned(os_page_size(), size);
}

void *libc_pvalloc(size_t size) {
    return GOES_TO_LIBC(pvalloc) ? OF_LIBC(pvalloc)(size) : allocate_whole_pages(size);
}

int libc_mallopt(int parameter, int value) {
    return GOES_TO_LIBC(mallopt) ? OF_LIBC(mallopt)(parameter, value) : tune(parameter, value);
}
