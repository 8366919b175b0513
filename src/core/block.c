#include "core/block.h"

#include "core/retention.h"
#include "core/slab.h"
#include "core/thread.h"
#include "os/report.h"
#include "pages/mapping.h"
#include "pages/span.h"
#include "pages/span_purge.h"

#define SIZE_LIMIT (ADDRESS_LIMIT / 2)

size_t block_trim(void) {
    thread_drain_caches();
    return retention_purge_all();
}

/* Makes the free memory of every size available to any other, to the OS and to other mappings. */
static void recover_memory(void) {
    block_trim();
    span_unreserve();
}

/* Slabs start on a unit, and the class of a size that is a multiple of a power of two is a multiple
 * of it too. So rounding the size up aligns every block of the class. */
static void *try_allocate(size_t size, size_t alignment, unsigned flags) {
    const size_t rounded = round_up(larger(size, 1), alignment);
    if (rounded > SMALL_MAX || alignment > UNIT) {
        thread_drain_if_asked();
        return large_allocate(size, alignment, flags);
    }
    const size_t size_class = class_of_size(rounded);
    void *const block = cache_allocate(thread_cache(), size_class);
    if (block != NULL && (flags & ALLOCATE_ZEROED))
        memset(block, 0, class_size(size_class));
    return block;
}

void *block_allocate(size_t size, size_t alignment, unsigned flags) {
    if (size > SIZE_LIMIT || alignment > SIZE_LIMIT)
        return NULL;
    void *const block = try_allocate(size, alignment, flags);
    if (LIKELY(block != NULL))
        return block;
    recover_memory();
    return try_allocate(size, alignment, flags);
}

void block_free(void *block) {
    const size_t size_class = class_of_address(block);
    if (size_class != 0) {
        cache_free(thread_cache(), size_class, block);
    } else {
        thread_drain_if_asked();
        large_free(block);
    }
}

size_t block_size_of(const void *block, const char *call) {
    const size_t size_class = class_of_address(block);
    const size_t size = size_class != 0 ? class_size(size_class) : large_size(block);
    if (size == 0)
        large_report_bad_pointer(call, block);
    return size;
}

size_t block_good_size(size_t size) {
    if (size <= SMALL_MAX)
        return class_size(class_of_size(size));
    return size > SIZE_LIMIT ? size : large_good_size(size);
}

bool block_resize_in_place(void *block, size_t size) {
    const size_t old_size = block_size_of(block, "resize");
    if (class_of_address(block) == 0 && size <= SIZE_LIMIT && large_resize(block, size, false))
        return true;
    return size <= old_size;
}

static void *move_block(void *block, size_t old_size, void *target, size_t size) {
    memcpy(target, block, smaller(old_size, size));
    block_free(block);
    return target;
}

/* A large block keeps the room that it was given to grow into, and gives back any more. A block
 * that is then small moves to where it wastes less, if that saves half. */
static void *shrink_block(void *block, size_t old_size, size_t size) {
    const bool is_small = class_of_address(block) != 0;
    if (is_small ? block_good_size(size) > old_size / 2
                 : size > SMALL_MAX && old_size <= large_good_size(block_size_with_room(size)))
        return block;
    if (size > SMALL_MAX && large_resize(block, size, false) != NULL)
        return block;
    void *const target = try_allocate(size, MIN_ALIGNMENT, 0);
    return target == NULL ? block : move_block(block, old_size, target, size);
}

static void *try_grow(void *block, size_t old_size, size_t size) {
    void *const resized = class_of_address(block) == 0 ? large_resize(block, size, true) : NULL;
    if (resized != NULL)
        return resized;
    void *const target = try_allocate(size, MIN_ALIGNMENT, ALLOCATE_GROWING);
    return target == NULL ? NULL : move_block(block, old_size, target, size);
}

void *block_reallocate(void *block, size_t size) {
    const size_t old_size = block_size_of(block, CALL_REALLOC);
    if (size <= old_size)
        return shrink_block(block, old_size, size);
    if (size > SIZE_LIMIT)
        return NULL;
    void *grown = try_grow(block, old_size, larger(size, block_size_with_room(old_size)));
    if (grown == NULL) {
        recover_memory();
        grown = try_grow(block, old_size, size);
    }
    return grown;
}

bool block_is_in_heap(const void *address) {
    return span_layer_owns(address) || mapping_size(address) != 0 ||
           mapping_size_around(address) != 0;
}
