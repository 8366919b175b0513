#include "api/allocate.h"

#include "core/block.h"

static void *or_no_memory(void *block) {
    if (UNLIKELY(block == NULL))
        os_set_errno(OS_ENOMEM);
    return block;
}

static NOINLINE void *allocate_any(size_t size, size_t alignment, unsigned flags) {
    heap_start();
    return or_no_memory(block_allocate(size, alignment, flags));
}

NOINLINE void *heap_allocate_slowly(size_t size) {
    return allocate_any(size, MIN_ALIGNMENT, 0);
}

NOINLINE void heap_free_slowly(void *block) {
    if (block != NULL)
        block_free(block);
}

NOINLINE void heap_free_sized_slowly(void *block, size_t size) {
    (void)size;
    heap_free_slowly(block);
}

void *heap_allocate_zeroed(size_t count, size_t size) {
    const size_t total = saturating_product(count, size);
    void *const block = cache_pop(fast_cache_get(), total);
    if (UNLIKELY(block == NULL))
        return allocate_any(total, MIN_ALIGNMENT, ALLOCATE_ZEROED);
    return memset(block, 0, class_size(class_of_size(total)));
}

void *heap_allocate_aligned(size_t alignment, size_t size) {
    alignment = larger(alignment, MIN_ALIGNMENT);
    void *const block = alignment <= UNIT && size - 1 < SMALL_MAX
                            ? cache_pop(fast_cache_get(), round_up(size, alignment))
                            : NULL;
    return LIKELY(block != NULL) ? block : allocate_any(size, alignment, 0);
}

void *heap_reallocate(void *block, size_t size) {
    if (block == NULL)
        return heap_allocate(size);
    if (size == 0) {
        heap_free(block);
        return NULL;
    }
    return or_no_memory(block_reallocate(block, size));
}

bool heap_resize_in_place(void *block, size_t size) {
    return block_resize_in_place(block, size);
}

size_t heap_usable_size(const void *block) {
    return block == NULL ? 0 : block_size_of(block, "size query");
}

size_t heap_good_size(size_t size) {
    return block_good_size(size);
}

bool heap_owns(const void *address) {
    return block_is_in_heap(address);
}

size_t heap_trim(void) {
    heap_start();
    return block_trim();
}
