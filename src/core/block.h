/* The heap as a whole: blocks of any size, with no instrumentation. Nothing here sets errno, and
 * no block is NULL. A pointer that is plainly not a live block stops the program. */
#ifndef SHALE_CORE_BLOCK_H
#define SHALE_CORE_BLOCK_H

#include "core/large.h"
#include "core/slab.h"

/* The alignment is a power of two, and the flags are enum allocate_flags. When memory is refused,
 * this releases all that it can and tries again before it gives NULL. */
INTERNAL void *block_allocate(size_t size, size_t alignment, unsigned flags);
INTERNAL void block_free(void *block);

/* A large block, whatever the size, with no second try. */
INTERNAL void *block_try_large(size_t size, size_t alignment);

/* As large_resize. */
INTERNAL void *block_resize_large(void *block, size_t size, bool may_move);

/* The least that a block grows to when it has to move, which amortises growth in small steps. A
 * very large one needs little, as it grows without being copied. */
static inline size_t block_size_with_room(size_t size) {
    return size + (size <= SMALL_MAX / 2 ? size / 4 : smaller(size / 8, GRANULE));
}

/* Whether realloc leaves a large block as it is. The share allows for the room that it was given.
 */
static inline bool block_large_suits(size_t capacity, size_t size) {
    return size <= capacity && size > capacity / 8 * 3 && capacity - size <= MAPPING_ALWAYS / 4;
}

/* NULL, with the block intact, on failure. */
INTERNAL void *block_reallocate(void *block, size_t size);
INTERNAL bool block_resize_in_place(void *block, size_t size);

/* `call` names the caller in the report of a bad pointer. */
INTERNAL size_t block_size_of(const void *block, const char *call);
INTERNAL size_t block_good_size(size_t size);

/* Whether the address is in a reservation or a mapping of Shale's. Safe for any address. */
INTERNAL bool block_is_in_heap(const void *address);

/* Gives the OS all the free memory within reach, and returns its size. */
INTERNAL size_t block_trim(void);

#endif
