#include "pages/policy.h"

static size_t idle_bound(struct figures heap, bool settled) {
    return KEEP_BASE + heap.used / (settled ? KEEP_IDLE_SHARE : KEEP_MOVING_SHARE);
}

/* The least is larger, as each class in use has a slab whose end is untouched. */
static size_t scattered_bound(struct figures heap) {
    return KEEP_BASE + larger(KEEP_BASE, heap.used / KEEP_SCATTERED_SHARE);
}

static size_t credit_to_earn(size_t swing) {
    return (swing + 2 * excess(swing, MODEST_SWING)) * EARNING_ROUNDS;
}

/* A loop needs room for its swing, and for the holes between its blocks. */
static size_t earned_by(const struct history *history) {
    const size_t swing = excess(history->high, history->low);
    return history->credit < credit_to_earn(swing)
               ? 0
               : smaller(history->credit / EARNING_ROUNDS,
                         2 * swing + history->used / KEEP_MOVING_SHARE);
}

static struct history follow_swing(struct history history, size_t used, uint64_t elapsed) {
    const size_t swing = larger(excess(history.high, history.low), MIB);
    const size_t leak = elapsed * smaller(swing * QUICK_ROUNDS / SECOND, CREDIT_LEAK);
    history.high = larger(excess(history.high, leak / 2), history.used);
    history.low = smaller(history.low + leak / 2, smaller(history.used, used));
    history.credit =
        excess(history.credit, leak) + excess(smaller(used, history.high), history.used);
    history.high = larger(history.high, used);
    const size_t range = history.high - history.low;
    history.credit = range == 0 ? 0 : smaller(history.credit, 2 * credit_to_earn(range) + used);
    history.used = used;
    return history;
}

static uint64_t time_to_settle(struct figures heap) {
    const size_t waste = (heap.idle + heap.scattered) / KIB + 1;
    return smaller(STEADY_TIME + STEADY_TIME * (heap.used / KIB) / waste, STEADY_TIME_MAX);
}

struct history policy_advance(struct history history, struct figures heap, uint64_t now) {
    now = larger(now, history.time);
    if (history.time == 0)
        history.time = history.steady_since = history.surplus_since = now;
    history = follow_swing(history, heap.used, smaller(now - history.time, 1000000 * SECOND));
    history.time = now;
    const size_t band = KEEP_BASE + history.steady_used / STEADY_SHARE;
    if (distance(heap.used, history.steady_used) > band) {
        history.steady_used = heap.used;
        history.steady_since = now;
        history.steady_scattered = heap.scattered;
    }
    history.steady_scattered = smaller(history.steady_scattered, heap.scattered);
    /* Slabs that thin out while use is steady are fragmenting, and need not wait out the time. Idle
     * memory is no such sign: a growing heap gets it with each huge page. Either way the heap stays
     * settled until its use moves, or each purge would lengthen the wait and so stop the next. */
    if (heap.scattered - history.steady_scattered > scattered_bound(heap) ||
        now >= history.steady_since + time_to_settle(heap))
        history.steady_since = 0;
    const size_t earned = earned_by(&history);
    if (heap.idle <= idle_bound(heap, true) + earned &&
        heap.scattered <= scattered_bound(heap) + earned)
        history.surplus_since = now;
    return history;
}

/* A heap that is on the move gives back small pieces only once they dwarf what is in use. */
static size_t least_piece(struct figures heap, size_t earned) {
    const size_t ratio = (heap.idle + heap.scattered) / (KEEP_BASE + heap.used + earned);
    const size_t piece = clamp(heap.used / PIECE_SHARE, 8 * UNIT, GRANULE);
    return ratio < WASTE_RATIO ? piece : ratio < 2 * WASTE_RATIO ? piece / 8 : 0;
}

struct plan policy_plan(const struct history *history, struct figures heap, struct wishes wishes) {
    struct plan plan = {.earned = earned_by(history),
                        .settled = history->steady_since == 0 ||
                                   history->time >= history->surplus_since + SURPLUS_TIME};
    plan.idle = idle_bound(heap, plan.settled) + plan.earned;
    plan.scattered = scattered_bound(heap) + plan.earned;
    plan.piece = plan.settled || wishes.fixed != 0 ? 0 : least_piece(heap, plan.earned);
    if (wishes.fixed != 0) {
        const bool adapts = wishes.background && plan.settled;
        plan.idle = smaller(wishes.fixed - 1, adapts ? plan.idle : SIZE_MAX / 2);
        plan.scattered = smaller(wishes.fixed - 1, adapts ? plan.scattered : SIZE_MAX / 2);
    }
    plan.idle = larger(plan.idle, wishes.at_least);
    plan.scattered = larger(plan.scattered, wishes.at_least);
    return plan;
}

uint64_t policy_sweep_rest(struct figures heap, uint64_t rest, size_t purged) {
    return clamp(purged >= heap.scattered / SWEEP_YIELD_SHARE ? 0 : rest * 2, SWEEP_REST_MIN,
                 SWEEP_REST_MIN + (heap.used + heap.scattered) / SWEEP_BYTES_PER_MICROSECOND);
}

size_t policy_ahead(struct figures heap, struct plan plan) {
    return smaller(smaller(heap.used / AHEAD_SHARE, AHEAD_MAX), excess(plan.idle, heap.idle));
}

/* Slabs are filled, but a large block may never be. So long as small blocks are most of the heap,
 * the lesser spans share their huge pages, which bounds what those can waste. Most of a new huge
 * page is idle, so the heap must be large enough to keep that much. */
bool policy_wants_huge(struct figures heap, struct plan plan) {
    return heap.small >= heap.used / 2 && smaller(plan.idle, idle_bound(heap, false)) >= GRANULE;
}
