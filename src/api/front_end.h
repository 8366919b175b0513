/* The one front end that gets every call while any mode is on. Its functions are those of
 * core/block.h, passed through the profiler, tagging and hardening, in that order. */
#ifndef SHALE_API_FRONT_END_H
#define SHALE_API_FRONT_END_H

#include "modes/harden.h"
#include "modes/mode.h"
#include "observe/profile.h"

/* Turns on the modes that the options ask for. Threads may call this together. */
INTERNAL void modes_start(void);

/* The common allocation when one mode is on alone. NULL if modes_allocate is needed. It may come
 * before heap_start: the acquire pairs with the release in modes_start. */
ALWAYS_INLINE void *modes_pop(size_t size) {
    const size_t modes =
        atomic_load_explicit(&option_values[OPTION_INSTRUMENTED], memory_order_acquire);
    if (modes == MODE_HARDEN)
        return harden_pop(thread_cache(), size);
    void *const block = modes == MODE_PROFILE ? cache_pop(thread_cache(), size) : NULL;
    if (LIKELY(block != NULL))
        profile_note_allocation(block, size);
    return block;
}

/* These two tell the profiler, if it is on. The functions below call them. */
ALWAYS_INLINE void modes_note_allocation(void *block, size_t size) {
    if (mode_is_on(MODE_PROFILE) && block != NULL)
        profile_note_allocation(block, size);
}

/* Comes before the free, after which another thread may be given the same address. */
ALWAYS_INLINE void modes_note_free(void *block) {
    if (mode_is_on(MODE_PROFILE))
        profile_note_free(block);
}

INTERNAL void *modes_allocate(size_t size, size_t alignment, unsigned flags);

/* `claimed` is the size that the caller gave, or ANY_SIZE. */
INTERNAL void modes_free(void *block, size_t claimed);

INTERNAL void *modes_reallocate(void *block, size_t size);
INTERNAL bool modes_resize_in_place(void *block, size_t size);
INTERNAL size_t modes_size_of(const void *block);
INTERNAL size_t modes_good_size(size_t size);
INTERNAL bool modes_is_in_heap(const void *address);
INTERNAL size_t modes_trim(void);

#endif
