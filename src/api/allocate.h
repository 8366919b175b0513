/* The allocation calls that the shale_ functions and the overrides share: a fast path inline, and
 * the rest out of line. They accept NULL where C does, and set errno on failure. A block of the
 * allocator behind Shale is passed on to it. */
#ifndef SHALE_API_ALLOCATE_H
#define SHALE_API_ALLOCATE_H

#include "api/start.h"
#include "core/thread.h"

INTERNAL void *heap_allocate_slowly(size_t size);
INTERNAL void heap_free_slowly(void *block);
INTERNAL void heap_free_sized_slowly(void *block, size_t size);

ALWAYS_INLINE void *heap_allocate(size_t size) {
    void *const block = cache_pop(fast_cache_get(), size);
    return LIKELY(block != NULL) ? block : heap_allocate_slowly(size);
}

ALWAYS_INLINE void heap_free(void *block) {
    if (UNLIKELY(!cache_push(fast_cache_get(), block)))
        heap_free_slowly(block);
}

/* Only a mode looks at the size. Programs do pass wrong ones, and glibc forgives that. */
ALWAYS_INLINE void heap_free_sized(void *block, size_t size) {
    if (UNLIKELY(!cache_push(fast_cache_get(), block)))
        heap_free_sized_slowly(block, size);
}

INTERNAL void *heap_allocate_zeroed(size_t count, size_t size);

/* For a request that the caller can do without. Its failure is no refusal, and sets no errno. */
INTERNAL void *heap_try_allocate(size_t size, size_t alignment, unsigned flags);

/* The alignment is a power of two. */
INTERNAL void *heap_allocate_aligned(size_t alignment, size_t size);

/* With no fast path. The flags are enum allocate_flags. */
INTERNAL void *heap_allocate_any(size_t size, size_t alignment, unsigned flags);

/* A size of 0 frees the block and gives NULL. */
INTERNAL void *heap_reallocate(void *block, size_t size);

/* Does not set errno. */
INTERNAL bool heap_resize_in_place(void *block, size_t size);

INTERNAL size_t heap_usable_size(const void *block);
INTERNAL size_t heap_good_size(size_t size);
INTERNAL bool heap_owns(const void *address);
INTERNAL size_t heap_trim(void);

/* The opposite of heap_owns, and quick for a block of the allocator behind Shale. */
INTERNAL bool heap_disowns(const void *block);

#endif
