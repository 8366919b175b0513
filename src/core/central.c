/* State     Event                  Next                     Whoever made the change then
 * listed    popped                 held                     takes bits
 * held      let go                 unlisted, listed, dead   as below
 * unlisted  enough blocks return   listed                   pushes it
 * unlisted  last block returns     dead                     frees the units and the descriptor
 * listed    last block returns     dead                     frees the units; whoever pops it
 *                                                           recycles the descriptor
 *
 * Every change is one compare-and-swap on the status, with acquire and release: the thread that
 * makes a slab dead must come after every use of its blocks and of its descriptor.
 *
 * A listed slab cannot leave its stack, so a draining one is set aside when it is popped. A sweep
 * makes a slab's blocks uncacheable and then sets the flag; a holder clears the flag and then makes
 * them cacheable. So however the two interleave, no slab stays uncacheable without the flag. */
#include "core/central.h"

#include "os/report.h"

/* A thread passes on its count of small bytes when it reaches this. */
#define VISIT_LAG (32 * KIB)

/* One call pops at most so many slabs that it cannot use, unless memory is refused. */
#ifndef SKIPS_PER_CALL
#define SKIPS_PER_CALL 64
#endif

/* After the shards' stacks come those of the slabs set aside: by quarters free, fullest first. */
#define ASIDE_COUNT 4

static struct {
    _Alignas(CACHE_LINE) struct stack slabs[CLASS_COUNT];
} shards[SHARD_COUNT], set_aside[ASIDE_COUNT];

/* A bit for each shard that a thread has used. Only these are searched, so the number of shards
 * follows the processors that the process really runs on. */
static _Atomic uint64_t shards_in_use;

static struct {
    _Alignas(CACHE_LINE) counter count;
    counter cursor; /* The stack that bury_some_dead has reached. */
} dead_in_stacks;

unsigned central_shard(void) {
    const unsigned shard = os_current_cpu() % SHARD_COUNT;
    const uint64_t bit = (uint64_t)1 << shard;
    if ((atomic_load_explicit(&shards_in_use, memory_order_relaxed) & bit) == 0)
        atomic_fetch_or_explicit(&shards_in_use, bit, memory_order_relaxed);
    return shard;
}

void central_report(struct visit *visit) {
    if (visit->small != 0)
        usage_tally(visit, TALLY_SMALL, visit->small);
    visit->small = 0;
}

static void count_blocks(struct visit *visit, size_t size_class, size_t change) {
    visit->pause = excess(visit->pause, smaller(change, 0 - change));
    change *= class_size(size_class);
    if (class_is_middling(size_class))
        usage_tally(visit, TALLY_MIDDLING, change);
    else if ((visit->small += change) + VISIT_LAG > 2 * VISIT_LAG)
        central_report(visit);
}

/* A holder lists its slab again if more blocks than `hold` are free. One whose free blocks are all
 * on pages that the limit has no room for is shelved, by passing their count: it stays unlisted
 * until a block returns, so that it does not hide the slabs below it. */
enum { NOT_HELD = -1, LET_GO = 0 };

/* Adds `change` to the count, sets `flags`, lets go of the slab if the caller holds it, and does
 * what the table says. Once the swap succeeds the descriptor may belong to another slab. */
ALWAYS_INLINE enum slab_state settle_slab(struct visit *visit, struct slab *slab, size_t size_class,
                                          int32_t change, uint64_t flags, int32_t hold) {
    char *const base = slab->base;
    const int32_t capacity = size_classes[size_class].capacity;
    /* A full slab is listed again only once it can supply a fair batch. One that is being used up
     * stays listed to its last block, or a growing heap would leave a part of each slab unused. */
    const bool letting_go = hold != NOT_HELD;
    const int32_t too_few = letting_go ? hold : capacity / 16;
    uint64_t status = atomic_load_explicit(&slab->status, memory_order_relaxed);
    enum slab_state before;
    enum slab_state after;
    uint64_t counted;
    do {
        ASSERT(status_state(status) != SLAB_DEAD && status_class(status) == size_class);
        ASSERT(!letting_go || status_state(status) == SLAB_HELD);
        counted = (status | flags) + (uint64_t)(int64_t)change * STATUS_ONE_FREE;
        before = letting_go ? SLAB_UNLISTED : status_state(status);
        after = before;
        if (before != SLAB_HELD && status_free(counted) == capacity)
            after = SLAB_DEAD;
        else if (before == SLAB_UNLISTED && status_free(counted) > too_few)
            after = SLAB_LISTED;
    } while (!atomic_compare_exchange_weak_explicit(&slab->status, &status,
                                                    status_with_state(counted, after),
                                                    memory_order_acq_rel, memory_order_relaxed));
    if (after == SLAB_LISTED && before == SLAB_UNLISTED) {
        stack_push(&shards[visit->shard].slabs[size_class], &slab->link);
    } else if (after == SLAB_DEAD) {
        slab_release_units(visit, base, status);
        if (before == SLAB_LISTED)
            counter_add(&dead_in_stacks.count, 1);
        else
            pool_give(slab_pool_for(size_class), &slab->link);
    }
    return after;
}

/* For a slab that was popped and is not wanted now. */
static void bury_or_set_aside(struct slab *slab, uint64_t status, struct stack *elsewhere) {
    const size_t size_class = status_class(status);
    if (status_state(status) == SLAB_DEAD) {
        counter_subtract(&dead_in_stacks.count, 1);
        pool_give(slab_pool_for(size_class), &slab->link);
        return;
    }
    ASSERT(status_state(status) == SLAB_LISTED);
    const size_t free_blocks = status_free(status) < 0 ? 0 : (size_t)status_free(status);
    const size_t band = free_blocks * ASIDE_COUNT / size_classes[size_class].capacity;
    stack_push(elsewhere != NULL ? elsewhere : &set_aside[band].slabs[size_class], &slab->link);
}

/* A search for a slab to take blocks from. */
struct quest {
    size_t size_class;
    size_t skips;    /* How many more may be popped in vain. */
    uint64_t status; /* Of the slab that was found, before it was held. */
};

static struct slab *hold_from_stack(struct quest *quest, struct stack *stack, uint64_t unwanted) {
    for (; quest->skips != 0 && !stack_is_empty(stack); quest->skips--) {
        struct slab *const slab = stack_pop(stack, slab_pool_for(quest->size_class));
        if (slab == NULL)
            break;
        uint64_t status = atomic_load_explicit(&slab->status, memory_order_acquire);
        while ((status & (STATUS_STATE | unwanted)) == SLAB_LISTED) {
            quest->status = status;
            if (atomic_compare_exchange_weak_explicit(
                    &slab->status, &status, status_with_state(status & ~STATUS_DRAINING, SLAB_HELD),
                    memory_order_acq_rel, memory_order_acquire))
                return slab;
        }
        bury_or_set_aside(slab, status, NULL);
    }
    return NULL;
}

/* The other shards, from the next one up so that thieves spread out, and then what was set aside.
 * That has an allowance of its own, so the heap does not grow while draining slabs are sorted. */
static struct slab *hold_from_elsewhere(struct quest *quest, unsigned own) {
    const uint64_t in_use = atomic_load_explicit(&shards_in_use, memory_order_relaxed);
    struct slab *slab = NULL;
    for (uint64_t left = (in_use >> own | in_use << (64 - own) % 64) & ~(uint64_t)1;
         left != 0 && slab == NULL; left &= left - 1)
        slab =
            hold_from_stack(quest, &shards[(own + lowest_bit(left)) % 64].slabs[quest->size_class],
                            STATUS_DRAINING);
    quest->skips = larger(quest->skips, SKIPS_PER_CALL);
    for (size_t band = 0; band < ASIDE_COUNT && slab == NULL; band++)
        slab = hold_from_stack(quest, &set_aside[band].slabs[quest->size_class], 0);
    return slab;
}

/* A class that has gone quiet would keep its dead descriptors for ever. So the stacks are emptied
 * in turn, a little at a time, and their live slabs go to the other kind of stack. */
static void bury_some_dead(unsigned own) {
    const uint64_t in_use = atomic_load_explicit(&shards_in_use, memory_order_relaxed);
    size_t cursor = counter_get(&dead_in_stacks.cursor);
    for (size_t steps = 0; steps < SKIPS_PER_CALL; steps++) {
        const size_t size_class = cursor % CLASS_COUNT;
        const size_t row = cursor / CLASS_COUNT % (SHARD_COUNT + ASIDE_COUNT);
        if (row < SHARD_COUNT && (in_use >> row & 1) == 0) {
            cursor += CLASS_COUNT - size_class;
            continue;
        }
        const bool aside = row >= SHARD_COUNT;
        struct slab *const slab =
            stack_pop(&(aside ? &set_aside[row - SHARD_COUNT] : &shards[row])->slabs[size_class],
                      slab_pool_for(larger(size_class, 1)));
        if (slab == NULL)
            cursor++;
        else
            bury_or_set_aside(slab, atomic_load_explicit(&slab->status, memory_order_acquire),
                              aside ? &shards[own].slabs[size_class] : NULL);
    }
    counter_set(&dead_in_stacks.cursor, cursor);
}

static struct slab *hold_new_slab(struct visit *visit, struct quest *quest) {
    struct pool *const pool = slab_pool_for(quest->size_class);
    if (stack_is_empty(&pool->unused) &&
        counter_get_or_zero(&dead_in_stacks.count) > SKIPS_PER_CALL + pool_count(pool) / 8)
        bury_some_dead(visit->shard);
    quest->status = 0;
    return slab_create(visit, quest->size_class);
}

/* Blocks that were just taken from a swept slab go back if the limit has no room for their pages.
 */
static size_t keep_if_backed(struct slab *slab, size_t size_class, void **end, size_t count) {
    return count == 0 || slab_unpurge_blocks(slab, size_class, end - count, count)
               ? count
               : count - slab_return_blocks(slab, size_class, end - count, count);
}

static size_t take_from_slab(struct slab *slab, const struct quest *quest, void **end,
                             size_t wanted, bool must_take, int32_t *hold) {
    const size_t size_class = quest->size_class;
    if (UNLIKELY(quest->status & STATUS_DRAINING))
        slab_set_cacheable(slab->base, size_class, true);
    const size_t count = slab_take_blocks(slab, size_class, end, wanted, must_take);
    if (LIKELY((quest->status & STATUS_SWEPT) == 0) ||
        keep_if_backed(slab, size_class, end, count) == count)
        return count;
    end[-1] = slab_take_unpurged_block(slab, size_class);
    const size_t single = end[-1] != NULL ? 1 : slab_take_blocks(slab, size_class, end, 1, true);
    if (keep_if_backed(slab, size_class, end, single) != 0)
        return 1;
    *hold = status_free(quest->status) > 0 ? status_free(quest->status) : LET_GO;
    return 0;
}

static size_t take_blocks(struct visit *visit, struct quest quest, void **end, size_t wanted,
                          bool may_create) {
    size_t taken = 0;
    while (taken < wanted) {
        struct slab *slab =
            hold_from_stack(&quest, &shards[visit->shard].slabs[quest.size_class], STATUS_DRAINING);
        if (slab == NULL && taken == 0)
            slab = hold_from_elsewhere(&quest, visit->shard);
        if (slab == NULL && taken == 0 && may_create)
            slab = hold_new_slab(visit, &quest);
        if (slab == NULL)
            break;
        int32_t hold = LET_GO;
        const size_t count =
            take_from_slab(slab, &quest, end - taken, wanted - taken, taken == 0, &hold);
        taken += count;
        if (settle_slab(visit, slab, quest.size_class, -(int32_t)count, 0, hold) == SLAB_LISTED &&
            taken != 0)
            break;
    }
    count_blocks(visit, quest.size_class, taken);
    return taken;
}

size_t central_take(struct visit *visit, size_t size_class, void **end, size_t wanted) {
    return take_blocks(visit, (struct quest){size_class, SKIPS_PER_CALL, 0}, end, wanted, true);
}

static bool any_is_listed(size_t size_class) {
    bool empty = true;
    for (uint64_t left = atomic_load_explicit(&shards_in_use, memory_order_relaxed); left != 0;
         left &= left - 1)
        empty &= stack_is_empty(&shards[lowest_bit(left)].slabs[size_class]);
    for (size_t band = 0; band < ASIDE_COUNT; band++)
        empty &= stack_is_empty(&set_aside[band].slabs[size_class]);
    return !empty;
}

void *central_take_listed(struct visit *visit, size_t size_class) {
    if (!any_is_listed(size_class))
        return NULL;
    void *block[1];
    const struct quest quest = {size_class, SIZE_MAX, 0};
    return take_blocks(visit, quest, block + 1, 1, false) != 0 ? block[0] : NULL;
}

/* Blocks that lie apart make a run each, whose atomic updates would wait for their descriptors one
 * by one. So those are fetched ahead. */
size_t central_give(struct visit *visit, size_t size_class, void *const *blocks, size_t count) {
    size_t runs = 0;
    size_t fetched = 2;
    for (size_t done = 0; done < count;) {
        struct slab *const slab = slab_of_block(blocks[done], size_class);
        const size_t returned = slab_return_blocks(slab, size_class, blocks + done, count - done);
        settle_slab(visit, slab, size_class, (int32_t)returned, 0, NOT_HELD);
        done += returned;
        runs++;
        if (done >= fetched && done < 2 * runs)
            for (fetched = done; fetched < smaller(count, done + 32); fetched++)
                PREFETCH(slab_at(blocks[fetched]));
    }
    count_blocks(visit, size_class, 0 - count);
    return runs;
}

/* A pinned slab's count is negative, so there is never a second pin. The pin sets STATUS_SWEPT, so
 * that whoever holds the slab next sees it. */
void central_sweep_slab(struct visit *visit, struct purge *purge, struct slab *slab,
                        uint64_t status, bool drain) {
    const uint64_t pinned = (status | STATUS_SWEPT) - (uint64_t)SLAB_PIN * STATUS_ONE_FREE;
    if (status_state(status) == SLAB_DEAD || status_state(status) == SLAB_HELD ||
        status_free(status) <= 0 ||
        !atomic_compare_exchange_strong_explicit(&slab->status, &status, pinned,
                                                 memory_order_acq_rel, memory_order_relaxed))
        return;
    slab_purge_pages(purge, slab, status_class(status));
    drain = drain && (status & STATUS_DRAINING) == 0;
    if (drain)
        slab_set_cacheable(slab->base, status_class(status), false);
    settle_slab(visit, slab, status_class(status), SLAB_PIN, drain ? STATUS_DRAINING : 0, NOT_HELD);
}
