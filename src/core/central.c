/* State     Event                  Next                     Whoever made the change then
 * listed    popped                 held                     takes bits
 * held      let go                 unlisted, listed, dead   as below
 * unlisted  enough blocks return   listed                   pushes it
 * unlisted  last block returns     dead                     frees the units and the descriptor
 * listed    last block returns     dead                     frees the units; whoever pops it
 *                                                           recycles the descriptor
 *
 * Every change is one compare-and-swap on the status, with acquire and release: the thread that
 * makes a slab dead must come after every use of its blocks and of its descriptor. */
#include "core/central.h"

#include "core/size_class.h"
#include "core/slab.h"
#include "os/report.h"
#include "pages/usage.h"

/* A change in heap_usage.small passes from a thread to its shard, and from there to the total, when
 * it reaches these sizes. */
#define VISIT_LAG (32 * KIB)
#define SHARD_LAG (128 * KIB)

/* A pin lowers the count by so much that the slab can neither die nor look worth listing. */
#define PIN (2 * SLAB_MAX_BLOCKS)

static struct shard {
    _Alignas(CACHE_LINE) counter unreported;
    _Alignas(CACHE_LINE) struct stack slabs[CLASS_COUNT];
} shards[SHARD_COUNT];

/* A bit for each shard that a thread has used. Only these are searched, so the number of shards
 * follows the processors that the process really runs on. */
static _Atomic uint64_t shards_in_use;

static struct {
    _Alignas(CACHE_LINE) counter count;
} dead_in_stacks;

unsigned central_shard(void) {
    const unsigned shard = os_current_cpu() % SHARD_COUNT;
    const uint64_t bit = (uint64_t)1 << shard;
    if ((atomic_load_explicit(&shards_in_use, memory_order_relaxed) & bit) == 0)
        atomic_fetch_or_explicit(&shards_in_use, bit, memory_order_relaxed);
    return shard;
}

void central_report(struct visit *visit) {
    counter *const unreported = &shards[visit->shard].unreported;
    if (counter_add(unreported, visit->unreported) + SHARD_LAG > 2 * SHARD_LAG) {
        counter_add(&heap_usage.small, counter_drain(unreported));
        visit->news = true;
    }
    visit->unreported = 0;
}

static void count_small_bytes(struct visit *visit, size_t change) {
    visit->unreported += change;
    if (visit->unreported + VISIT_LAG > 2 * VISIT_LAG)
        central_report(visit);
}

/* Adds `change` to the count, lets go of the slab if the caller holds it, and does what the table
 * says. Once the swap succeeds the descriptor may belong to another slab, so read it first. */
static enum slab_state settle_slab(struct visit *visit, struct slab *slab, int32_t change,
                                   bool letting_go) {
    char *const base = slab->base;
    const int32_t capacity = slab->capacity;
    /* A full slab is listed again only once it can supply a fair batch. One that is being used up
     * stays listed to its last block, or a growing heap would leave a part of each slab unused. */
    const int32_t too_few = letting_go ? 0 : capacity / 16;
    uint64_t status = atomic_load_explicit(&slab->status, memory_order_relaxed);
    enum slab_state before;
    enum slab_state after;
    uint64_t counted;
    do {
        ASSERT(status_state(status) != SLAB_DEAD);
        ASSERT(!letting_go || status_state(status) == SLAB_HELD);
        counted = status + (uint64_t)(int64_t)change * STATUS_ONE_FREE;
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
        stack_push(&shards[visit->shard].slabs[status_class(status)], &slab->link);
    } else if (after == SLAB_DEAD) {
        slab_release_units(base, status_size(status));
        if (before == SLAB_LISTED)
            counter_add(&dead_in_stacks.count, 1);
        else
            pool_give(&slab_pool, &slab->link);
        visit->news = true;
    }
    return after;
}

static void bury_slab(struct slab *slab) {
    counter_subtract(&dead_in_stacks.count, 1);
    pool_give(&slab_pool, &slab->link);
}

static struct slab *hold_from_stack(struct stack *stack) {
    struct slab *slab;
    while ((slab = stack_pop(stack, &slab_pool)) != NULL) {
        uint64_t status = atomic_load_explicit(&slab->status, memory_order_acquire);
        while (status_state(status) == SLAB_LISTED)
            if (atomic_compare_exchange_weak_explicit(&slab->status, &status,
                                                      status_with_state(status, SLAB_HELD),
                                                      memory_order_acq_rel, memory_order_acquire))
                return slab;
        ASSERT(status_state(status) == SLAB_DEAD);
        bury_slab(slab);
    }
    return NULL;
}

/* Looks in the other shards, starting from the next one up so that thieves spread out. */
static struct slab *hold_from_other_shard(unsigned own, size_t size_class) {
    const uint64_t in_use = atomic_load_explicit(&shards_in_use, memory_order_relaxed);
    for (uint64_t left = (in_use >> own | in_use << (64 - own) % 64) & ~(uint64_t)1; left != 0;
         left &= left - 1) {
        struct slab *const slab =
            hold_from_stack(&shards[(own + lowest_bit(left)) % 64].slabs[size_class]);
        if (slab != NULL)
            return slab;
    }
    return NULL;
}

static struct slab *hold_new_slab(struct visit *visit, size_t size_class) {
    /* A class that has gone quiet would otherwise keep its dead descriptors for ever. */
    if (stack_is_empty(&slab_pool.unused) &&
        counter_get_or_zero(&dead_in_stacks.count) > 64 + pool_count(&slab_pool) / 8)
        central_bury_dead();
    visit->news = true;
    return slab_create(size_class);
}

size_t central_take(struct visit *visit, size_t size_class, void **end, size_t wanted) {
    size_t taken = 0;
    while (taken < wanted) {
        struct slab *slab = hold_from_stack(&shards[visit->shard].slabs[size_class]);
        if (slab == NULL && taken == 0)
            slab = hold_from_other_shard(visit->shard, size_class);
        if (slab == NULL && taken == 0)
            slab = hold_new_slab(visit, size_class);
        if (slab == NULL)
            break;
        ASSERT(slab->size_class == size_class);
        const size_t count = slab_take_blocks(slab, end - taken, wanted - taken, taken == 0);
        taken += count;
        if (settle_slab(visit, slab, -(int32_t)count, true) == SLAB_LISTED && taken != 0)
            break;
    }
    count_small_bytes(visit, taken * class_size(size_class));
    return taken;
}

size_t central_give(struct visit *visit, size_t size_class, void *const *blocks, size_t count) {
    size_t runs = 0;
    size_t prefetched = 2;
    for (size_t done = 0; done < count;) {
        struct slab *const slab = slab_of_block(blocks[done], size_class);
        const size_t returned = slab_return_blocks(slab, blocks + done, count - done);
        settle_slab(visit, slab, (int32_t)returned, false);
        done += returned;
        runs++;
        if (done >= prefetched && done < 2 * runs) {
            prefetched = smaller(count, done + 32);
            slab_prefetch(blocks + done, prefetched - done);
        }
    }
    count_small_bytes(visit, 0 - count * class_size(size_class));
    return runs;
}

static void bury_dead_in_stack(struct stack *stack) {
    for (uint32_t index = stack_pop_all(stack); index != 0;) {
        struct slab *const slab = pool_at(&slab_pool, index);
        index = atomic_load_explicit(&slab->link.next, memory_order_relaxed);
        if (status_state(atomic_load_explicit(&slab->status, memory_order_acquire)) == SLAB_DEAD)
            bury_slab(slab);
        else
            stack_push(stack, &slab->link);
    }
}

void central_bury_dead(void) {
    for (uint64_t left = atomic_load_explicit(&shards_in_use, memory_order_relaxed); left != 0;
         left &= left - 1)
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            bury_dead_in_stack(&shards[lowest_bit(left)].slabs[size_class]);
}

/* Decides from the status alone, since the rest of the descriptor is not ours to read until the pin
 * is in. A pinned slab's count is negative, so there is never a second pin. */
static bool pin_slab(struct slab *slab, bool only_sparse) {
    uint64_t status = atomic_load_explicit(&slab->status, memory_order_relaxed);
    if (status_state(status) == SLAB_DEAD || status_state(status) == SLAB_HELD ||
        status_free(status) <= 0)
        return false;
    const size_t free_size = (size_t)status_free(status) * class_size(status_class(status));
    return (!only_sparse || 3 * free_size >= 2 * status_size(status)) &&
           atomic_compare_exchange_strong_explicit(&slab->status, &status,
                                                   status - (uint64_t)PIN * STATUS_ONE_FREE,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

size_t central_purge(bool only_sparse) {
    struct visit visit = {.shard = central_shard()};
    size_t purged = 0;
    for (uint32_t index = pool_count(&slab_pool); index > 0; index--) {
        struct slab *const slab = pool_at(&slab_pool, index);
        if (pin_slab(slab, only_sparse)) {
            purged += slab_purge_pages(slab);
            settle_slab(&visit, slab, PIN, false);
        }
    }
    return purged;
}
