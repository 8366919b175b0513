/* The calls of api/front_end.h, as the samplers need to see them once one has been on. */
#ifndef SHALE_API_SAMPLED_H
#define SHALE_API_SAMPLED_H

#include "core/thread.h"
#include "core/watch.h"
#include "observe/guard.h"
#include "observe/profile.h"

INTERNAL void *sampled_allocate(size_t size, size_t alignment, unsigned flags);
INTERNAL void *sampled_reallocate(void *block, size_t size);
INTERNAL bool sampled_resize_in_place(void *block, size_t size);

/* Takes any pointer, and is false if that has yet to be freed. Most that come here only share a
 * unit with a sample. */
ALWAYS_INLINE bool sampled_free(void *block) {
    profile_note_free(block);
    if (guard_owns(block)) {
        guard_free(block);
        return true;
    }
    struct cache *const cache = fast_cache_get();
    return cache_push_class(cache, watch_hidden_bin(cache_leaf_of(cache, block), block), block);
}

#endif
