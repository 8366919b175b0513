/* The central free list: for each class and shard, a lock-free stack of slabs with free blocks. */
#ifndef SHALE_CORE_CENTRAL_H
#define SHALE_CORE_CENTRAL_H

#include "base/compiler.h"

#ifndef SHARD_COUNT
#define SHARD_COUNT 64
#endif

/* One thread's dealings with the list. */
struct visit {
    size_t unreported; /* Bytes taken less bytes given, in two's complement. */
    unsigned shard;    /* From central_shard. */
    bool news; /* Set when the heap's usage changed enough for the retention policy to look. */
};

/* The shard of the processor that this thread is on. */
INTERNAL unsigned central_shard(void);

/* Stores between 1 and `wanted` blocks downwards from end[-1], and returns how many. Returns 0 only
 * if memory is refused. */
INTERNAL size_t central_take(struct visit *visit, size_t size_class, void **end, size_t wanted);

/* Returns how many runs of blocks from one slab there were. */
INTERNAL size_t central_give(struct visit *visit, size_t size_class, void *const *blocks,
                             size_t count);

/* Passes on what is unreported. Needed before a visit is dropped. */
INTERNAL void central_report(struct visit *visit);

/* Recycles the descriptors of the slabs that died in a stack. */
INTERNAL void central_bury_dead(void);

/* Purges the free pages inside slabs, or inside sparse slabs only. Returns their size. */
INTERNAL size_t central_purge(bool only_sparse);

#endif
