/* The malloc family under libc's names, with glibc's treatment of odd arguments. A static link
 * needs the whole set, or libc's own allocator is pulled in beside it. */
#include "shale.h"

#include "api/allocate.h"
#include "base/options.h"

#include <malloc.h>
#include <stdlib.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own are reserved. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);
void cfree(void *block);
void *pvalloc(size_t size);
int malloc_trim(size_t keep);
int mallopt(int parameter, int value);

void *malloc(size_t size) {
    return heap_allocate(size);
}

void free(void *block) {
    heap_free(block);
}

void *calloc(size_t count, size_t size) {
    return heap_allocate_zeroed(count, size);
}

void *realloc(void *block, size_t size) {
    return heap_reallocate(block, size);
}

void *reallocarray(void *block, size_t count, size_t size) {
    return heap_reallocate(block, saturating_product(count, size));
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    return shale_posix_memalign(result, alignment, size);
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
    return allocate_loosely_aligned(alignment, size);
}

/* As in glibc before 2.38. Later ones refuse an odd alignment, which no working program needs. */
void *aligned_alloc(size_t alignment, size_t size) {
    return allocate_loosely_aligned(alignment, size);
}

void *valloc(size_t size) {
    return heap_allocate_aligned(os_page_size(), size);
}

void *pvalloc(size_t size) {
    const size_t page = os_page_size();
    return heap_allocate_aligned(page, size > SIZE_MAX - page ? size : round_up(size, page));
}

size_t malloc_usable_size(void *block) {
    return heap_usable_size(block);
}

void free_sized(void *block, size_t size) {
    heap_free_sized(block, size);
}

void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    heap_free_sized(block, size);
}

void cfree(void *block) {
    heap_free(block);
}

/* `keep` is padding for the top of glibc's heap, and Shale's has no top. */
int malloc_trim(size_t keep) {
    (void)keep;
    return heap_trim() != 0;
}

/* The trim threshold is the one parameter that means something here: it bounds retained memory, or
 * lifts the bound if it is negative. The others tune glibc's internals, and are accepted. */
int mallopt(int parameter, int value) {
    enum { TRIM_THRESHOLD = -1 };
    heap_start();
    if (parameter == TRIM_THRESHOLD)
        counter_set(&option_values[OPTION_RETAIN], value < 0 ? ADDRESS_LIMIT : (size_t)value + 1);
    return 1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* An alias need not repeat the attributes that libc's headers give its target. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif
#define LIBC_ALIAS(name)                                                                           \
    extern __typeof__(name) libc_##name __asm__("__libc_" #name) __attribute__((alias(#name)))

LIBC_ALIAS(malloc);
LIBC_ALIAS(free);
LIBC_ALIAS(calloc);
LIBC_ALIAS(realloc);
LIBC_ALIAS(reallocarray);
LIBC_ALIAS(memalign);
LIBC_ALIAS(valloc);
LIBC_ALIAS(pvalloc);
LIBC_ALIAS(mallopt);
