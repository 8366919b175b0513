#include "api/sampled.h"

#include "api/allocate.h"
#include "api/front_end.h"
#include "core/tick.h"

/* A thread with no cache has no countdown, and no fast path either. */
ALWAYS_INLINE size_t odds_of_this_call(void) {
    struct cache *const cache = thread_cache();
    return cache == &empty_cache ? 1 : tick_take_pick(cache);
}

ALWAYS_INLINE void *pop_any_size(size_t size) {
    if (any_mode_is_on())
        return modes_pop(size);
    struct cache *const cache = fast_cache_get();
    return size <= SMALL_MAX ? cache_pop_small(cache, class_of_size(size))
                             : cache_pop_large(cache, size);
}

ALWAYS_INLINE void *guard_if_picked(size_t size, size_t alignment, size_t odds) {
    return UNLIKELY(odds != 0) && sampling_has(SAMPLING_GUARD)
               ? guard_allocate(size, alignment, odds)
               : NULL;
}

void *sampled_allocate(size_t size, size_t alignment, unsigned flags) {
    const size_t odds = odds_of_this_call();
    void *block = guard_if_picked(size, alignment, odds);
    if (block == NULL && alignment == MIN_ALIGNMENT && flags == 0)
        block = pop_any_size(size);
    if (block == NULL)
        block = modes_allocate(size, alignment, flags);
    profile_note_allocation(block, size, odds);
    return block;
}

static size_t size_before_realloc(const void *block) {
    return guard_owns(block) ? guard_size_of(block, CALL_REALLOC)
                             : modes_size_of(block, CALL_REALLOC);
}

/* Programs count on a block that shrinks to stay, so only growth moves one in or out of the guard.
 */
static void *reallocate_with_guard(void *block, size_t size, size_t odds) {
    const size_t old_size = size_before_realloc(block);
    void *target = size > old_size ? guard_if_picked(size, MIN_ALIGNMENT, odds) : NULL;
    if (target == NULL && !guard_owns(block))
        return modes_reallocate(block, size);
    if (size <= old_size)
        return block;
    if (target == NULL && (target = modes_allocate(size, MIN_ALIGNMENT, 0)) == NULL)
        return NULL;
    memcpy(target, block, old_size);
    heap_free(block);
    return target;
}

void *sampled_reallocate(void *block, size_t size) {
    const size_t odds = odds_of_this_call();
    profile_note_free(block);
    void *const resized = odds != 0 || guard_owns(block) ? reallocate_with_guard(block, size, odds)
                                                         : modes_reallocate(block, size);
    if (resized != NULL)
        profile_note_allocation(resized, size, odds);
    else
        profile_note_allocation(block, size_before_realloc(block), odds);
    return resized;
}

bool sampled_resize_in_place(void *block, size_t size) {
    if (guard_owns(block) ? size > guard_size_of(block, CALL_REALLOC)
                          : !modes_resize_in_place(block, size))
        return false;
    profile_note_free(block);
    profile_note_allocation(block, size, odds_of_this_call());
    return true;
}
