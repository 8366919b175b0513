#include "pages/policy.h"

struct credit credit_after_purge(struct credit credit, size_t size, uint64_t now) {
    credit.purged = (now - credit.purged_at <= DECAY_PERIOD ? credit.purged : 0) + size;
    credit.purged_at = now;
    return credit;
}

/* A heap whose use is steady grows only because what it has freed does not fit, so keeping that
 * would not help. */
static size_t most_credit(size_t swing) {
    return CREDIT_PER_SWING * swing;
}

/* Only rounds of one size make a loop. Otherwise the temporaries inside a burst would earn the
 * whole burst. */
static struct credit begin_round(struct credit credit) {
    if (credit.purged / CREDIT_GROWTH > credit.round)
        credit.step = 0;
    if (credit.purged >= credit.round / CREDIT_GROWTH)
        credit.step = smaller(credit.step * CREDIT_GROWTH, credit.purged);
    credit.step = larger(credit.step, CREDIT_STEP);
    credit.round = larger(credit.round, credit.purged);
    credit.claimable = smaller(credit.claimable + credit.purged, credit.step);
    credit.purged = 0;
    return credit;
}

struct credit credit_after_growth(struct credit credit, size_t size, size_t swing, uint64_t now) {
    if (now > credit.purged_at + DECAY_PERIOD)
        credit.purged = credit.claimable = 0;
    if (credit.purged != 0)
        credit = begin_round(credit);
    const size_t gain =
        smaller(smaller(size, credit.claimable), excess(most_credit(swing), credit.earned));
    credit.earned += gain;
    credit.claimable -= gain;
    return credit;
}

/* If two periods have gone by, one of them had no call at all. */
struct credit credit_after_decay(struct credit credit, size_t swing, uint64_t elapsed) {
    const size_t lately = elapsed < 2 * DECAY_PERIOD ? swing : 0;
    credit.earned = smaller(credit.earned, most_credit(lately));
    credit.round = smaller(credit.round, lately);
    return credit;
}

static size_t idle_bound(struct figures heap) {
    return KEEP_BASE + heap.used / KEEP_IDLE_SHARE;
}

/* The least is larger, as each class in use has a slab whose end is untouched. */
static size_t scattered_bound(struct figures heap) {
    return KEEP_BASE + larger(KEEP_BASE, heap.used / KEEP_SCATTERED_SHARE);
}

static uint64_t time_to_settle(struct figures heap) {
    const size_t waste = (heap.idle + heap.scattered) / KIB + 1;
    return smaller(SECOND + SECOND * (heap.used / KIB) / waste, STEADY_TIME_MAX);
}

/* Slabs that thin out while use is steady are fragmenting, and need not wait out the time. A heap
 * stays settled until its use moves, or each purge would lengthen the wait and so stop the next. */
struct history policy_advance(struct history history, struct figures heap, size_t earned,
                              uint64_t now) {
    if (history.surplus_since == 0 || (heap.idle <= idle_bound(heap) + earned &&
                                       heap.scattered <= scattered_bound(heap) + earned))
        history.surplus_since = now;
    if (history.steady_since == 0 ||
        distance(heap.used, history.steady_used) > KEEP_BASE + history.steady_used / STEADY_SHARE)
        history = (struct history){heap.used, now, heap.scattered, history.surplus_since, false};
    history.steady_scattered = smaller(history.steady_scattered, heap.scattered);
    history.settled |= heap.scattered - history.steady_scattered > scattered_bound(heap) ||
                       now >= history.steady_since + time_to_settle(heap) ||
                       now >= history.surplus_since + SURPLUS_TIME;
    return history;
}

struct plan policy_plan(struct figures heap, size_t earned, bool settled,
                        struct overrides overrides) {
    struct plan plan = {.idle = idle_bound(heap) + earned,
                        .scattered = scattered_bound(heap) + (settled ? 0 : earned),
                        .settled = settled};
    if (overrides.fixed != 0) {
        const bool adapts = overrides.background && settled;
        plan.idle = smaller(overrides.fixed - 1, adapts ? plan.idle : SIZE_MAX / 2);
        plan.scattered = smaller(overrides.fixed - 1, adapts ? plan.scattered : SIZE_MAX / 2);
    }
    plan.idle = larger(plan.idle, overrides.at_least);
    plan.scattered = larger(plan.scattered, overrides.at_least);
    plan.emptying = (heap.idle > plan.idle || heap.scattered > plan.scattered) &&
                    larger(heap.idle + heap.scattered, heap.fall) / WASTE_RATIO >=
                        larger(plan.idle, KEEP_BASE) + heap.used;
    /* A heap that may have huge pages gives them back whole. */
    if (!settled && !plan.emptying && overrides.fixed == 0)
        plan.piece = clamp(heap.used / 4, 8 * UNIT, GRANULE);
    return plan;
}

uint64_t policy_sweep_rest(struct figures heap, uint64_t rest, size_t purged) {
    return clamp(purged >= heap.scattered / 64 ? 0 : rest * 2, TICK_PERIOD,
                 TICK_PERIOD + (heap.used + heap.scattered) / SWEEP_BYTES_PER_MICROSECOND);
}
