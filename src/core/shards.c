/* A push writes the stack and then reads the bit; a thief that finds the stack empty clears the bit
 * and then reads the stack. All four are sequentially consistent, so one sees the other, and no
 * record stays hidden. Each try in vain clears a bit that a push has set, so the work does not
 * follow the number of shards. */
#include "core/shards.h"

INTERNAL_DEFINITION struct shards shards BULKY;

static void forget_if_empty(unsigned shard, size_t list) {
    shard_set_remove(&shards.stocked[list], shard);
    if ((uint32_t)atomic_load(&shard_stack(shard, list)->head) != 0)
        shard_set_add(&shards.stocked[list], shard);
}

/* From the next shard up, so that thieves spread out. */
NOINLINE void *shard_steal(unsigned *shard, size_t list, struct pool *pool) {
    const unsigned own = *shard;
    FOR_EACH_SHARD(other, &shards.stocked[list], own, 1) {
        void *const record = stack_pop(shard_stack(other, list), pool);
        if (record != NULL) {
            *shard = other;
            return record;
        }
        forget_if_empty(other, list);
    }
    return NULL;
}
