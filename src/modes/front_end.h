/* The one front end that gets every call while any mode is on. Its functions are those of
 * core/block.h, passed through the profiler, tagging and hardening, in that order. */
#ifndef SHALE_MODES_FRONT_END_H
#define SHALE_MODES_FRONT_END_H

#include "modes/mode.h"

/* Turns on the modes that the options ask for. Threads may call this together. */
INTERNAL void modes_start(void);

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
