/* A push writes the stack and then reads the bit; a thief that finds the stack empty clears the bit
 * and then reads the stack. All four are sequentially consistent, so one sees the other, and no
 * record stays hidden. Each try in vain clears a bit that a push has set, so the work does not
 * follow the number of shards. */
#include "core/shards.h"

INTERNAL_DEFINITION struct shards shards;

static void forget_if_empty(unsigned shard, size_t list) {
    const uint64_t bit = (uint64_t)1 << shard;
    atomic_fetch_and(&shards.stocked[list], ~bit);
    if ((uint32_t)atomic_load(&shard_stack(shard, list)->head) != 0)
        atomic_fetch_or(&shards.stocked[list], bit);
}

/* From the next shard up, so that thieves spread out. */
NOINLINE void *shard_steal(unsigned *shard, size_t list, struct pool *pool) {
    const unsigned own = *shard;
    const uint64_t stocked = shards_stocked(list);
    for (uint64_t left = (stocked >> own | stocked << (64 - own) % 64) & ~(uint64_t)1; left != 0;
         left &= left - 1) {
        const unsigned other = (own + lowest_bit(left)) % 64;
        void *const record = stack_pop(shard_stack(other, list), pool);
        if (record != NULL) {
            *shard = other;
            return record;
        }
        forget_if_empty(other, list);
    }
    return NULL;
}
