/* Any thread may purge idle units. The history and the sweep over the slabs belong to the holder of
 * a lease. Nobody waits for it, and it can be stolen, so it only saves work: two holders at once
 * may repeat some, or mix their figures, which are all relaxed hints. */
#include "core/housekeeping.h"

#include "core/central.h"
#include "os/thread_word.h"
#include "pages/reserve.h"
#include "pages/retention.h"

/* A slab is swept if this share of it is free. */
#define SPARSE_SHARE 4

static struct {
    _Alignas(CACHE_LINE) counter surplus; /* Every trip reads this, and few change it. */

    _Alignas(CACHE_LINE) counter lease; /* When it was taken, or 0. */
    counter time;                       /* Of the last round, and then its figures. */
    counter used;
    counter waste;
    counter slack; /* They may move by this much before the next. */

    _Alignas(CACHE_LINE) counter cursor; /* 0 between sweeps. */
    counter rest;
    counter rest_until;
    counter scattered; /* When the last sweep began. */
    counter purged;    /* By that sweep. */
    counter left_by_purge_all;
} rounds;

enum sweep { SWEEP_SPARSE, SWEEP_AND_DRAIN, SWEEP_ALL };

/* The cursor has a pool's number above bit 32 and a count of its records below. */
static size_t sweep_slabs(struct visit *visit, struct purge *purge, size_t cursor, enum sweep how) {
    while (purge->quota != 0 && cursor >> 32 < SLAB_POOLS) {
        struct pool *const pool = &slab_pools[cursor >> 32];
        if ((uint32_t)cursor >= pool_count(pool)) {
            cursor = ((cursor >> 32) + 1) << 32;
            continue;
        }
        struct slab *const slab = pool_at(pool, (uint32_t)++cursor);
        const uint64_t status = atomic_load_explicit(&slab->status, memory_order_relaxed);
        const bool wanted = status_state(status) != SLAB_DEAD &&
                            (how == SWEEP_ALL || status_free(status) * SPARSE_SHARE >=
                                                     size_classes[status_class(status)].capacity);
        purge_spend(purge, wanted || cursor % DESCRIPTORS_PER_COST == 0);
        if (wanted)
            central_sweep_slab(visit, purge, slab, status, how == SWEEP_AND_DRAIN);
    }
    return cursor >> 32 < SLAB_POOLS ? cursor : 0;
}

/* A sweep runs to its end. The next begins after a rest, or once much more has been scattered. */
static bool sweep_goes_on(struct figures heap, struct plan plan, uint64_t now) {
    if (counter_get(&rounds.cursor) != 0)
        return plan.piece < UNIT;
    return plan.piece < UNIT && heap.scattered > plan.scattered &&
           (now >= counter_get(&rounds.rest_until) ||
            heap.scattered + counter_get(&rounds.purged) >
                counter_get(&rounds.scattered) + plan.scattered / 2);
}

static void continue_sweep(struct visit *visit, struct purge *purge, struct figures heap,
                           struct plan plan, uint64_t now) {
    size_t cursor = counter_get(&rounds.cursor);
    if (cursor == 0) {
        counter_set(&rounds.scattered, heap.scattered);
        counter_set(&rounds.purged, 0);
    }
    const size_t before = purge->done;
    cursor = sweep_slabs(visit, purge, cursor, plan.settled ? SWEEP_AND_DRAIN : SWEEP_SPARSE);
    const size_t purged = counter_add(&rounds.purged, purge->done - before);
    counter_set(&rounds.cursor, cursor);
    if (cursor != 0)
        return;
    counter_set(&rounds.rest, policy_sweep_rest(heap, counter_get(&rounds.rest), purged));
    counter_set(&rounds.rest_until, now + counter_get(&rounds.rest));
}

static void note_surplus(struct figures heap, struct plan plan, bool due) {
    const struct plan last = retention_plan_at_rest(heap);
    const bool kept = (!plan.settled || plan.earned != 0) &&
                      (heap.idle > last.idle || heap.scattered > last.scattered);
    const size_t surplus = due ? SURPLUS_DUE : kept ? SURPLUS_KEPT : SURPLUS_NONE;
    if (counter_get(&rounds.surplus) != surplus)
        counter_set(&rounds.surplus, surplus);
}

static NOINLINE bool run_round(struct visit *visit, uint64_t now) {
    const size_t lease = counter_get(&rounds.lease);
    const bool leased =
        (lease == 0 || now > lease + LEASE_TIME) && counter_replace(&rounds.lease, lease, now | 1);
    struct figures heap = usage_figures();
    const struct plan plan = retention_advance(heap, now, leased);
    struct purge purge = {.quota = QUOTA + visit->freed / PAGE * QUOTA_PER_FREED_PAGE};
    purge_to_plan(&purge, heap, plan);
    const bool sweeping = sweep_goes_on(heap, plan, now);
    if (sweeping && leased && purge.quota != 0)
        continue_sweep(visit, &purge, heap, plan, now);
    if (purge.done != 0)
        heap = usage_figures();
    note_surplus(heap, plan, purge.quota == 0 || (sweeping && !leased));
    visit->pause = purge.quota == 0 ? BLOCKS_BETWEEN_ROUNDS : 0;
    if (leased) {
        counter_set(&rounds.time, now);
        counter_set(&rounds.used, heap.used);
        counter_set(&rounds.waste, heap.idle + heap.scattered);
        counter_set(&rounds.slack, smaller(plan.idle, KEEP_BASE + heap.used + plan.earned) / 8);
        counter_replace(&rounds.lease, now | 1, 0);
    }
    return purge.done != 0;
}

enum surplus housekeeping_surplus(void) {
    return (enum surplus)counter_get(&rounds.surplus);
}

static bool heap_has_moved(void) {
    const struct figures heap = usage_figures();
    return larger(distance(heap.used, counter_get(&rounds.used)),
                  distance(heap.idle + heap.scattered, counter_get(&rounds.waste))) >=
           counter_get(&rounds.slack);
}

bool housekeeping_after_trip(struct visit *visit) {
    if (os_is_in_hook() || (visit->pause != 0 && visit->freed == 0 && visit->now == 0))
        return false;
    const bool due = (visit->changed && heap_has_moved()) ||
                     housekeeping_surplus() == SURPLUS_DUE ||
                     visit->now >= counter_get(&rounds.time) + HOUSEKEEPING_PERIOD;
    const bool purged = due && run_round(visit, visit->now != 0 ? visit->now : os_microseconds());
    visit->changed = false;
    visit->freed = 0;
    visit->now = 0;
    return purged;
}

void housekeeping_now(void) {
    run_round(&(struct visit){.shard = central_shard()}, os_microseconds());
}

void housekeeping_finish(void) {
    const size_t footprint = counter_get(&heap_usage.footprint);
    run_round(&(struct visit){.shard = central_shard(), .freed = footprint}, os_microseconds());
}

size_t housekeeping_purge_all(bool thorough) {
    struct visit visit = {.shard = central_shard()};
    struct purge purge = {.wanted = SIZE_MAX, .quota = SIZE_MAX, .thorough = thorough};
    const size_t left = counter_get(&rounds.left_by_purge_all);
    if (thorough || distance(usage_figures().scattered, left) >= left / SPARSE_SHARE) {
        sweep_slabs(&visit, &purge, 0, SWEEP_ALL);
        counter_set(&rounds.left_by_purge_all, usage_figures().scattered);
    }
    purge_idle(&purge, 0);
    reserve_trim();
    retention_forget();
    counter_set(&rounds.slack, 0);
    return purge.done;
}
