#include "core/sweep.h"

#include "core/central.h"

#define DESCRIPTORS_PER_COST 16

/* Relaxed hints: two holders of the lease at once would only repeat some work. */
static struct {
    counter cursor; /* 0 between sweeps. */
    counter rest;
    counter rest_until;
    counter scattered; /* When the last sweep began. */
    counter purged;    /* By that sweep. */
    counter left_by_sweep_all;
} sweeps;

enum sweep { SWEEP_SPARSE, SWEEP_AND_DRAIN, SWEEP_ALL };

/* The cursor has a pool's number above bit 32 and a count of its records below. */
static size_t sweep_slabs(struct caller *caller, struct purge *purge, size_t cursor,
                          enum sweep how) {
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
            central_sweep_slab(caller, purge, slab, status, how == SWEEP_AND_DRAIN);
    }
    return cursor >> 32 < SLAB_POOLS ? cursor : 0;
}

bool sweep_is_due(struct figures heap, struct plan plan, uint64_t now) {
    if (counter_get(&sweeps.cursor) != 0)
        return plan.piece == 0;
    return plan.piece == 0 && heap.scattered > plan.scattered &&
           (now >= counter_get(&sweeps.rest_until) ||
            heap.scattered + counter_get(&sweeps.purged) >
                counter_get(&sweeps.scattered) + plan.scattered / 2);
}

void sweep_continue(struct caller *caller, struct purge *purge, struct figures heap,
                    struct plan plan, uint64_t now) {
    size_t cursor = counter_get(&sweeps.cursor);
    if (cursor == 0) {
        counter_set(&sweeps.scattered, heap.scattered);
        counter_set(&sweeps.purged, 0);
    }
    const size_t before = purge->done;
    cursor = sweep_slabs(caller, purge, cursor, plan.settled ? SWEEP_AND_DRAIN : SWEEP_SPARSE);
    const size_t purged = counter_add(&sweeps.purged, purge->done - before);
    counter_set(&sweeps.cursor, cursor);
    if (cursor != 0)
        return;
    counter_set(&sweeps.rest, policy_sweep_rest(heap, counter_get(&sweeps.rest), purged));
    counter_set(&sweeps.rest_until, now + counter_get(&sweeps.rest));
}

void sweep_all(struct caller *caller, struct purge *purge, bool thorough) {
    const size_t left = counter_get(&sweeps.left_by_sweep_all);
    if (!thorough && distance(usage_figures().scattered, left) < left / SPARSE_SHARE)
        return;
    sweep_slabs(caller, purge, 0, SWEEP_ALL);
    counter_set(&sweeps.left_by_sweep_all, usage_figures().scattered);
}
