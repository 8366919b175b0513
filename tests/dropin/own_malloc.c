/* An allocator with only the functions that glibc asks of one. It serves one thread, reuses
 * nothing, and stops the program if it is given a block of another's. */
#include "test.h"

#include <malloc.h>
#include <stdbool.h>

static _Alignas(4096) char heap[16 * MIB];
static size_t used;
size_t own_frees;

bool own_heap_has(const void *block) {
    return (uintptr_t)block - (uintptr_t)heap < sizeof heap;
}

void *own_allocate(size_t alignment, size_t size) {
    const size_t start = (used + 16 + alignment - 1) / alignment * alignment;
    if (start > sizeof heap || size >= sizeof heap - start)
        return NULL;
    used = start + size;
    memcpy(heap + start - sizeof size, &size, sizeof size);
    return heap + start;
}

static size_t size_of(const void *block) {
    REQUIRE(own_heap_has(block));
    return ((const size_t *)block)[-1];
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size) {
    return own_allocate(16, size);
}

void *calloc(size_t count, size_t size) {
    return own_allocate(16, count * size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return own_allocate(alignment, size);
}

size_t malloc_usable_size(void *block) {
    return size_of(block);
}

void free(void *block) {
    REQUIRE(block == NULL || own_heap_has(block));
    own_frees += block != NULL;
}

void *realloc(void *block, size_t size) {
    void *moved = own_allocate(16, size);
    if (block != NULL && moved != NULL)
        memcpy(moved, block, size < size_of(block) ? size : size_of(block));
    return moved;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
