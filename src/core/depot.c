#include "core/depot.h"

#include "core/central.h"
#include "core/large.h"
#include "pages/limit.h"
#include "pages/retention.h"

INTERNAL_DEFINITION struct pool batch_pool = {.record_size = sizeof(struct batch)};

/* The class that is shed next. */
static counter shedding;

void depot_bypass(struct caller *caller, size_t size_class, void *const *blocks, size_t count) {
    if (size_class < SMALL_END)
        central_give(caller, size_class, blocks, count);
    else
        for (size_t index = 0; index < count; index++)
            large_release(caller, blocks[index], size_class, ENTRY_CACHED);
}

static uint32_t depth_of(struct stack *stack) {
    const struct batch *const top = stack_peek(stack, &batch_pool);
    return top == NULL ? 0 : atomic_load_explicit(&top->depth, memory_order_relaxed) + 1;
}

ALWAYS_INLINE void copy_blocks(void **to, void *const *from, size_t count) {
    if (count == 1)
        *to = *from;
    else
        memcpy((void *)to, (const void *)from, count * sizeof *to);
}

void depot_give(struct caller *caller, size_t size_class, void *const *blocks, size_t count) {
    const unsigned shard = caller->shard;
    const uint32_t depth =
        size_class < SLAB_END ? depth_of(shard_stack(shard, LIST_DEPOT + size_class)) : 0;
    struct batch *const batch =
        depth < DEPOT_BATCHES ? shard_take_spare(shard, LIST_SPARE_BATCHES, &batch_pool) : NULL;
    if (UNLIKELY(batch == NULL)) {
        depot_bypass(caller, size_class, blocks, count);
        return;
    }
    copy_blocks(batch->blocks, blocks, count);
    atomic_store_explicit(&batch->depth, depth, memory_order_relaxed);
    atomic_store_explicit(&batch->size_class, (uint16_t)size_class, memory_order_relaxed);
    atomic_store_explicit(&batch->count, (uint16_t)count, memory_order_relaxed);
    stock_add(caller, &heap_usage.shards[shard].depot, count * class_size(size_class));
    shard_push(shard, LIST_DEPOT + size_class, &batch->link);
}

/* The record goes back to the shard that it came from, which is likely to need it next. */
ALWAYS_INLINE size_t take_batch(unsigned shard, size_t size_class, void **blocks, size_t room,
                                void (*uncount)(struct stock *, size_t)) {
    struct batch *const batch = shard_pop(&shard, LIST_DEPOT + size_class, &batch_pool);
    if (batch == NULL)
        return 0;
    const size_t count = atomic_load_explicit(&batch->count, memory_order_relaxed);
    const size_t left = excess(count, room);
    copy_blocks(blocks, batch->blocks + left, count - left);
    atomic_store_explicit(&batch->count, (uint16_t)left, memory_order_relaxed);
    uncount(&heap_usage.shards[shard].depot, (count - left) * class_size(size_class));
    shard_push(shard, left == 0 ? LIST_SPARE_BATCHES : LIST_DEPOT + size_class, &batch->link);
    return count - left;
}

size_t depot_take(struct caller *caller, size_t size_class, void **blocks, size_t room) {
    if (shards_stocked(LIST_DEPOT + size_class) == 0 ||
        !usage_may_reuse(class_is_dense(size_class) ? 0 : room * class_size(size_class)))
        return 0;
    return take_batch(caller->shard, size_class, blocks, room, stock_remove);
}

size_t depot_shed(struct caller *caller, size_t wanted, size_t *quota) {
    size_t done = 0;
    size_t size_class = counter_get(&shedding);
    for (size_t passed = 0; passed < CLASS_COUNT && done < wanted && *quota != 0;) {
        void *blocks[BATCH_BLOCKS];
        const size_t count =
            shards_stocked(LIST_DEPOT + size_class) == 0
                ? 0
                : take_batch(caller->shard, size_class, blocks, BATCH_BLOCKS, stock_give_up);
        if (count == 0) {
            size_class = size_class + 1 == CLASS_COUNT ? 0 : size_class + 1;
            passed++;
            continue;
        }
        depot_bypass(caller, size_class, blocks, count);
        done += count * class_size(size_class);
        *quota = excess(*quota, 2 + count / 4);
    }
    counter_set(&shedding, size_class);
    return done;
}

/* A little may stay, or a heap at its peak could never use its depot. But even a
 * little can divide the room that a very large block needs. */
static bool depot_should_shed(size_t size) {
    const size_t footprint = counter_get(&heap_usage.footprint);
    return counter_get_or_zero(&heap_usage.depot) >
               (size >= LARGE_ARRAY ? 0 : KEEP_BASE + footprint / KEEP_IDLE_SHARE / 2) &&
           footprint + size > counter_get(&heap_usage.peak);
}

bool depot_is_in_the_way(size_t size) {
    return depot_should_shed(size) ||
           (counter_get(&heap_usage.kept_stock.held) != 0 && retention_over_peak(size) != 0);
}

void depot_make_way(struct caller *caller, size_t size) {
    mapped_make_way(caller, size);
    usage_recount();
    if (depot_should_shed(size))
        depot_shed(caller, 2 * size, &(size_t){QUOTA + size / PAGE});
}

bool depot_holds(const void *block) {
    for (uint32_t index = pool_count(&batch_pool); index > 0; index--) {
        const struct batch *const batch = pool_at(&batch_pool, index);
        for (size_t left = atomic_load_explicit(&batch->count, memory_order_relaxed); left > 0;)
            if (batch->blocks[--left] == block)
                return true;
    }
    return false;
}
