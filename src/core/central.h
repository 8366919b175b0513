/* The central free list: for each class, lock-free stacks of slabs with free blocks. */
#ifndef SHALE_CORE_CENTRAL_H
#define SHALE_CORE_CENTRAL_H

#include "core/slab.h"

/* The shard of the processor that this thread is on. */
INTERNAL unsigned central_shard(void);

/* Stores between 1 and `wanted` blocks downwards from end[-1], and returns how many. Returns 0 only
 * if memory is refused. */
INTERNAL size_t central_take(struct visit *visit, size_t size_class, void **end, size_t wanted);

/* One block from a slab that exists already, or NULL. */
INTERNAL void *central_take_listed(struct visit *visit, size_t size_class);

/* Returns how many times it went to a slab. */
INTERNAL size_t central_give(struct visit *visit, size_t size_class, void *const *blocks,
                             size_t count);

/* Passes on the visit's count of small bytes. Needed before a visit is dropped. */
INTERNAL void central_report(struct visit *visit);

/* If the slab is still as `status` says: purges its free pages and, if asked, sets it draining. */
INTERNAL void central_sweep_slab(struct visit *visit, struct purge *purge, struct slab *slab,
                                 uint64_t status, bool drain);

#endif
