/* What the heap keeps, situation by situation. A row tells a short story, and reads the plan. */
#include "table.h"

#include "pages/policy.c" /* NOLINT(bugprone-suspicious-include) */

#define BASE (16 * MIB) /* What a story's program has in use between its bursts. */
#define LOOKS 16        /* How often the policy sees the heap in one stretch of a story. */

struct story {
    struct history history;
    struct figures heap;
};

/* The heap has these figures after so long. */
static struct story becomes(struct story story, struct figures heap, uint64_t time) {
    return (struct story){policy_advance(story.history, heap, story.history.time + time), heap};
}

static struct story new_heap(size_t used, size_t idle, size_t scattered) {
    return becomes((struct story){0}, (struct figures){used, used, idle, scattered}, SECOND);
}

/* Use moves evenly to `used` in so long. What is freed becomes idle, and nothing is purged. */
static struct story moves(struct story story, size_t used, uint64_t time) {
    const struct figures from = story.heap;
    for (size_t look = 1; look <= LOOKS; look++) {
        const size_t now = (from.used * (LOOKS - look) + used * look) / LOOKS;
        const size_t idle = excess(from.used + from.idle, now);
        story = becomes(story, (struct figures){now, now, idle, from.scattered}, time / LOOKS);
    }
    return story;
}

static struct story rests(struct story story, uint64_t time) {
    return moves(story, story.heap.used, time);
}

/* So many times, after a pause, the program takes `size` more for so long, and frees it. */
static struct story bursts(size_t count, size_t size, uint64_t time, uint64_t pause) {
    struct story story = rests(new_heap(BASE, 0, 0), SECOND);
    for (; count > 0; count--)
        story = moves(moves(rests(story, pause), BASE + size, time / 2), BASE, time / 2);
    return story;
}

static struct plan wishing(struct story story, struct wishes wishes) {
    return policy_plan(&story.history, story.heap, wishes);
}

static struct plan plan(struct story story) {
    return wishing(story, (struct wishes){0});
}

static size_t ahead(struct story story) {
    return policy_ahead(story.heap, plan(story));
}

static bool huge(struct story story) {
    return policy_wants_huge(story.heap, plan(story));
}

/* clang-format off */
#define TIGHT_LOOP bursts(100, 64 * MIB, 10 * MILLISECOND, 0)

TEST(little_is_kept_unearned) {
    const struct row rows[] = {
        {"an empty heap keeps a MiB or two", plan(new_heap(0, GIB, 0)).idle, 1, 2 * MIB},
        {"a large one also keeps a share", plan(new_heap(GIB, 0, 0)).idle, EXACTLY(KEEP_BASE + GIB / KEEP_MOVING_SHARE)},
        {"a smaller one once it has settled", plan(rests(new_heap(GIB, 0, 0), STEADY_TIME_MAX)).idle, EXACTLY(KEEP_BASE + GIB / KEEP_IDLE_SHARE)},
        {"and a share inside its slabs", plan(new_heap(GIB, 0, 0)).scattered, GIB / KEEP_SCATTERED_SHARE, GIB / KEEP_SCATTERED_SHARE + 4 * MIB},
        {"a past peak counts for nothing", plan(bursts(1, GIB, SECOND, 0)).idle, EXACTLY(plan(new_heap(BASE, 0, 0)).idle)}};
    CHECK_ROWS(rows);
}

TEST(only_quick_repetition_earns_more) {
    const struct row rows[] = {
        {"growth alone earns nothing", plan(moves(new_heap(0, 0, 0), GIB, 100 * MILLISECOND)).earned, EXACTLY(0)},
        {"nor do three quick bursts", plan(bursts(3, 64 * MIB, 10 * MILLISECOND, 0)).earned, EXACTLY(0)},
        {"nor a database that sorts now and then", plan(bursts(100, 64 * MIB, 200 * MILLISECOND, 2 * SECOND)).earned, EXACTLY(0)},
        {"nor a loop that mostly computes", plan(bursts(100, 64 * MIB, SECOND, 0)).earned, EXACTLY(0)},
        {"nor one just too slow for its faults to matter", plan(bursts(100, 64 * MIB, 64 * MIB / CREDIT_LEAK * 5 / 4, 0)).earned, EXACTLY(0)},
        {"nor a handful of very large requests", plan(bursts(8, 300 * MIB, 100 * MILLISECOND, 0)).earned, EXACTLY(0)},
        {"though many of them do", plan(bursts(20, 300 * MIB, 100 * MILLISECOND, 0)).earned, AT_LEAST(300 * MIB)},
        {"a tight loop earns its swing", plan(TIGHT_LOOP).earned, 64 * MIB, 128 * MIB + BASE / EARNING_ROUNDS},
        {"within a few rounds", plan(bursts((size_t)2 * EARNING_ROUNDS, 64 * MIB, 10 * MILLISECOND, 0)).earned, 64 * MIB, 128 * MIB},
        {"a small loop earns little", plan(bursts(1000, MIB, 160, 0)).earned, MIB, 2 * MIB + (BASE + 16 * MIB) / EARNING_ROUNDS},
        {"what is earned is kept", plan(TIGHT_LOOP).idle, AT_LEAST(TIGHT_LOOP.heap.idle)},
        {"through a short pause", plan(rests(TIGHT_LOOP, 20 * MILLISECOND)).earned, AT_LEAST(48 * MIB)},
        {"but not through light traffic", plan(rests(TIGHT_LOOP, 5 * SECOND)).earned, EXACTLY(0)},
        {"nor to the first call after silence", plan(becomes(TIGHT_LOOP, TIGHT_LOOP.heap, 5 * SECOND)).earned, EXACTLY(0)}};
    CHECK_ROWS(rows);
}

TEST(fine_purging_waits_for_a_steady_heap) {
    const struct story shrunk = moves(rests(new_heap(GIB, 0, 0), 2 * STEADY_TIME), GIB / 2, 100 * MILLISECOND);
    const struct story dense = new_heap(GIB, 0, 0);
    const struct figures fragmented = {GIB, GIB, 0, GIB / 2};
    const struct row rows[] = {
        {"a heap that just shrank is not settled", plan(shrunk).settled, NO},
        {"and purges only large pieces", plan(shrunk).piece, UNIT, GRANULE},
        {"it is not settled soon after", plan(rests(shrunk, STEADY_TIME / 2)).settled, NO},
        {"but is after a while", plan(rests(shrunk, 3 * STEADY_TIME)).settled, YES},
        {"and then purges any piece", plan(rests(shrunk, 3 * STEADY_TIME)).piece, EXACTLY(0)},
        {"purging does not unsettle it", plan(becomes(rests(shrunk, 3 * STEADY_TIME), (struct figures){GIB / 2, GIB / 2, GIB / 64, 0}, MILLISECOND)).settled, YES},
        {"but a move does", plan(moves(rests(shrunk, 3 * STEADY_TIME), GIB, MILLISECOND)).settled, NO},
        {"with little waste it waits longer", plan(rests(new_heap(GIB, GIB / 64, 0), 2 * STEADY_TIME)).settled, NO},
        {"a slight drift counts as steady", plan(moves(dense, GIB + GIB / STEADY_SHARE / 2, 2 * STEADY_TIME_MAX)).settled, YES},
        {"a growing heap does not, however long", plan(moves(dense, 4 * GIB, 2 * SURPLUS_TIME)).settled, NO},
        {"one that fragments need not wait", plan(becomes(dense, fragmented, MILLISECOND)).settled, YES},
        {"a new huge page is no such sign", plan(becomes(new_heap(4 * MIB, 0, 0), (struct figures){4 * MIB, 4 * MIB, GRANULE, 0}, MILLISECOND)).settled, NO},
        {"one that is nearly all waste sweeps at once", plan(new_heap(MIB, 0, GIB)).piece, AT_MOST(UNIT - 1)},
        {"a restless one with a surplus waits", plan(moves(new_heap(4 * GIB, GIB, 0), GIB, SURPLUS_TIME / 8)).settled, NO},
        {"but not for ever", plan(moves(moves(new_heap(4 * GIB, GIB, 0), 2 * GIB, SURPLUS_TIME), GIB, STEADY_TIME)).settled, YES},
        {"time never runs backwards", policy_advance(dense.history, dense.heap, 1).time, EXACTLY(dense.history.time)}};
    CHECK_ROWS(rows);
}

TEST(the_users_wishes_come_first) {
    const struct wishes none = {.fixed = 0 + 1};
    const struct wishes much = {.fixed = GIB + 1};
    const struct wishes much_with_thread = {.fixed = GIB + 1, .background = true};
    const struct story busy = new_heap(BASE, GIB / 2, 0);
    const struct story steady = rests(busy, 2 * STEADY_TIME);
    const struct row rows[] = {
        {"SHALE_RETAIN=0 keeps nothing, even in a loop", wishing(TIGHT_LOOP, none).idle, EXACTLY(0)},
        {"nor inside slabs", wishing(TIGHT_LOOP, none).scattered, EXACTLY(0)},
        {"and purges any piece at once", wishing(busy, none).piece, EXACTLY(0)},
        {"a fixed amount is kept for good", wishing(steady, much).idle, EXACTLY(GIB)},
        {"the purger leaves it to a busy heap", wishing(busy, much_with_thread).idle, EXACTLY(GIB)},
        {"and takes it from a steady one", wishing(steady, much_with_thread).idle, EXACTLY(plan(steady).idle)},
        {"mallopt's threshold is kept", wishing(steady, (struct wishes){.at_least = GIB}).idle, EXACTLY(GIB)},
        {"even beside a lower setting", wishing(steady, (struct wishes){.fixed = 1, .at_least = MIB}).idle, EXACTLY(MIB)}};
    CHECK_ROWS(rows);
}

TEST(only_a_large_heap_grows_in_large_steps) {
    const struct story large = new_heap(GIB, 0, 0);
    const struct story buffers = becomes(large, (struct figures){.used = GIB, .small = GIB / 8}, 1);
    const struct row rows[] = {
        {"a new heap backs nothing ahead", ahead(new_heap(0, 0, 0)), EXACTLY(0)},
        {"a middling one backs a share", ahead(new_heap(BASE, 0, 0)), EXACTLY(BASE / AHEAD_SHARE)},
        {"a vast one backs a bounded amount", ahead(new_heap(64 * GIB, 0, 0)), EXACTLY(AHEAD_MAX)},
        {"none backs what it would then purge", ahead(new_heap(GIB, GIB, 0)), EXACTLY(0)},
        {"a small heap gets no huge pages", huge(new_heap(3 * MIB, 0, 0)), NO},
        {"a large heap of small blocks does", huge(large), YES},
        {"but not if most of it is large blocks", huge(buffers), NO},
        {"nor if it may keep nothing", policy_wants_huge(large.heap, wishing(large, (struct wishes){.fixed = 1})), NO},
        {"a fruitful sweep is soon followed", policy_sweep_rest(new_heap(GIB, 0, GIB).heap, SECOND, GIB / 8), EXACTLY(SWEEP_REST_MIN)},
        {"a fruitless one doubles the rest", policy_sweep_rest(new_heap(GIB, 0, GIB).heap, SECOND, 0), EXACTLY(2 * SECOND)},
        {"up to a bound that follows the heap", policy_sweep_rest(new_heap(MIB, 0, MIB).heap, SECOND, 0), SWEEP_REST_MIN, 3 * SWEEP_REST_MIN}};
    CHECK_ROWS(rows);
}

TEST(sweeps_rest_longer_while_they_find_nothing) {
    const struct figures heap = {.used = GIB, .scattered = GIB};
    const size_t fruitful = GIB / SWEEP_YIELD_SHARE;
    const struct row rows[] = {
        {"the first rest is short", policy_sweep_rest(heap, 0, 0), EXACTLY(SWEEP_REST_MIN)},
        {"a fruitless sweep doubles it", policy_sweep_rest(heap, SECOND, fruitful - 1), EXACTLY(2 * SECOND)},
        {"a fruitful one starts again", policy_sweep_rest(heap, SECOND, fruitful), EXACTLY(SWEEP_REST_MIN)},
        {"a heap of 2 GiB rests seconds at most", policy_sweep_rest(heap, 3600 * SECOND, 0), SECOND, 30 * SECOND},
        {"a small one far less", policy_sweep_rest((struct figures){.scattered = BASE}, 3600 * SECOND, 0), SWEEP_REST_MIN, SECOND / 4}};
    CHECK_ROWS(rows);
}
/* clang-format on */

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(little_is_kept_unearned),
        cmocka_unit_test(only_quick_repetition_earns_more),
        cmocka_unit_test(fine_purging_waits_for_a_steady_heap),
        cmocka_unit_test(the_users_wishes_come_first),
        cmocka_unit_test(only_a_large_heap_grows_in_large_steps),
        cmocka_unit_test(sweeps_rest_longer_while_they_find_nothing)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
