/* The central free list: for each class, lock-free stacks of slabs with free blocks. */
#ifndef SHALE_CORE_CENTRAL_H
#define SHALE_CORE_CENTRAL_H

#include "core/slab.h"

enum take_flags {
    TAKE_IDLE_ONLY = 1,   /* Fail rather than make a slab of new memory. */
    TAKE_LISTED_ONLY = 4, /* Fail rather than make a slab at all. */
    TAKE_WHOLE_LINES = 2  /* Prefer blocks that share no cache line with any that is out. */
};

/* Stores between 1 and `wanted` blocks downwards from end[-1], and returns how many. Returns 0 only
 * if memory is refused. */
INTERNAL size_t central_take(struct caller *caller, size_t size_class, void **end, size_t wanted,
                             unsigned flags);

/* One block from a slab that exists already, or NULL. */
INTERNAL void *central_take_listed(struct caller *caller, size_t size_class);

INTERNAL void central_give(struct caller *caller, size_t size_class, void *const *blocks,
                           size_t count);

/* If the slab is still as `status` says: purges its free pages and, if there were any or if
 * asked, sets it draining. */
INTERNAL void central_sweep_slab(struct caller *caller, struct purge *purge, struct slab *slab,
                                 uint64_t status, bool drain);

#endif
