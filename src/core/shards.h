/* Lists of records, each of which is a lock-free stack in every shard. A thread uses its own
 * shard's and, only when that is empty, another's. */
#ifndef SHALE_CORE_SHARDS_H
#define SHALE_CORE_SHARDS_H

#include "core/size_class.h"
#include "pages/usage.h"

#define SLAB_POOLS 3

/* The lists, by number. */
enum {
    LIST_SPARE_SLABS = 0, /* Unused descriptors, for each of their pools. */
    LIST_SPARE_BATCHES = LIST_SPARE_SLABS + SLAB_POOLS,
    LIST_SLABS, /* Slabs with free blocks, for each class. */
    LIST_DEPOT = LIST_SLABS + SLAB_END,
    LIST_COUNT = LIST_DEPOT + CLASS_COUNT
};

struct shards {
    /* The shards whose stack may have a record that shard_push has offered to others. */
    struct shard_set stocked[LIST_COUNT];
    struct {
        _Alignas(CACHE_LINE) struct stack stacks[LIST_COUNT];
    } each[SHARD_COUNT];
};

INTERNAL struct shards shards;

ALWAYS_INLINE struct stack *shard_stack(unsigned shard, size_t list) {
    return &shards.each[shard].stacks[list];
}

ALWAYS_INLINE void shard_push(unsigned shard, size_t list, struct link *record) {
    stack_push(shard_stack(shard, list), record);
    if (UNLIKELY(!shard_set_has(&shards.stocked[list], shard)))
        shard_set_add(&shards.stocked[list], shard);
}

/* Pops from a shard other than *shard, and says there which. NULL if all are empty. */
INTERNAL void *shard_steal(unsigned *shard, size_t list, struct pool *pool);

/* The same, but it tries *shard first. */
ALWAYS_INLINE void *shard_pop(unsigned *shard, size_t list, struct pool *pool) {
    void *const record = stack_pop(shard_stack(*shard, list), pool);
    return LIKELY(record != NULL) ? record : shard_steal(shard, list, pool);
}

/* An unused record from a list of those, or else a new one. NULL if the OS refuses. */
ALWAYS_INLINE void *shard_take_spare(unsigned shard, size_t list, struct pool *pool) {
    void *const record = shard_pop(&shard, list, pool);
    return LIKELY(record != NULL) ? record : pool_take(pool);
}

#endif
