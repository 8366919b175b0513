/* The one front end that gets every call while any mode is on. Its functions are those of
 * core/block.h, passed through tagging and hardening, in that order. */
#ifndef SHALE_API_FRONT_END_H
#define SHALE_API_FRONT_END_H

#include "core/thread.h"
#include "modes/harden.h"
#include "modes/mode.h"

/* Turns on the modes that the options ask for. Threads may call this together. */
INTERNAL void modes_start(void);

/* The common allocation when hardening is on alone. NULL if modes_allocate is needed. It may come
 * before heap_start: the acquire pairs with the release in modes_start. */
ALWAYS_INLINE void *modes_pop(size_t size) {
    const size_t modes =
        atomic_load_explicit(&option_values[OPTION_INSTRUMENTED], memory_order_acquire);
    return modes == MODE_HARDEN ? harden_pop(thread_cache(), size) : NULL;
}

INTERNAL void *modes_allocate(size_t size, size_t alignment, unsigned flags);

/* `claimed` is the size that the caller gave, or ANY_SIZE. */
INTERNAL void modes_free(void *block, size_t claimed);

INTERNAL void *modes_reallocate(void *block, size_t size);
INTERNAL bool modes_resize_in_place(void *block, size_t size);
INTERNAL size_t modes_size_of(const void *block, const char *call);
INTERNAL size_t modes_good_size(size_t size);
INTERNAL bool modes_is_in_heap(const void *address);
INTERNAL size_t modes_trim(void);

#endif
