#include "api/sampled.h"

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

void *sampled_allocate(size_t size, size_t alignment, unsigned flags) {
    const size_t odds = odds_of_this_call();
    void *block = alignment == MIN_ALIGNMENT && flags == 0 ? pop_any_size(size) : NULL;
    if (block == NULL)
        block = modes_allocate(size, alignment, flags);
    profile_note_allocation(block, size, odds);
    return block;
}

void *sampled_reallocate(void *block, size_t size) {
    const size_t odds = odds_of_this_call();
    profile_note_free(block);
    void *const resized = modes_reallocate(block, size);
    if (resized != NULL)
        profile_note_allocation(resized, size, odds);
    else
        profile_note_allocation(block, modes_size_of(block), odds);
    return resized;
}

bool sampled_resize_in_place(void *block, size_t size) {
    if (!modes_resize_in_place(block, size))
        return false;
    profile_note_free(block);
    profile_note_allocation(block, size, odds_of_this_call());
    return true;
}
