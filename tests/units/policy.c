/* What the heap keeps, situation by situation. A row tells a short story, and reads the result. */
#include "table.h"

#include "pages/policy.c" /* NOLINT(bugprone-suspicious-include) */

#define START (1000 * SECOND)

/* So many times, after a pause, the program takes `size` more and frees it. Whatever its credit
 * does not cover is purged, and then needed again. */
static struct credit after_rounds(size_t count, size_t size, uint64_t pause) {
    struct credit credit = {0};
    for (uint64_t now = START; count > 0; count--, now += pause) {
        credit = credit_after_growth(credit, excess(size, credit.earned), size, now);
        credit = credit_after_purge(credit, excess(size, credit.earned), now);
    }
    return credit;
}

/* One growth of 512 MiB after one purge of as much, with a small purge after each MiB of it. */
static size_t earned_by_stuttering_growth(void) {
    struct credit credit = credit_after_purge((struct credit){0}, 512 * MIB, START);
    for (size_t step = 0; step < 512; step++)
        credit = credit_after_purge(credit_after_growth(credit, MIB, 512 * MIB, START), KIB, START);
    return credit.earned;
}

/* Each burst makes a temporary of 16 MiB ten times, and then frees 300. */
static size_t earned_by_bursts_with_temporaries(size_t bursts) {
    struct credit credit = {0};
    for (size_t index = 0; index < 11 * bursts; index++) {
        const size_t size = index % 11 == 10 ? 300 * MIB : 16 * MIB;
        credit = credit_after_growth(credit, excess(size, credit.earned), 300 * MIB, START);
        credit = credit_after_purge(credit, excess(size, credit.earned), START);
    }
    return credit.earned;
}

TEST(a_loop_earns_its_memory_and_bursts_do_not) {
    const uint64_t paced = 300 * MILLISECOND;
    const struct credit loop = after_rounds(6, 100 * MIB, paced);
    const struct credit purged = credit_after_purge((struct credit){0}, 64 * MIB, START);
    const struct row rows[] = {
        {"one burst", after_rounds(1, 512 * MIB, 0).earned, EXACTLY(0)},
        {"three bursts", after_rounds(3, 512 * MIB, 0).earned, EXACTLY(5 * MIB / 2)},
        {"four requests of 6 MiB", after_rounds(4, 6 * MIB, paced).earned, EXACTLY(6 * MIB)},
        {"five of 20 MiB", after_rounds(5, 20 * MIB, paced).earned, EXACTLY(20 * MIB)},
        {"six of 100 MiB", loop.earned, EXACTLY(100 * MIB)},
        {"bursts over a second apart", after_rounds(50, 8 * MIB, 1100 * MILLISECOND).earned,
         EXACTLY(0)},
        {"four bursts with temporaries", earned_by_bursts_with_temporaries(4), AT_MOST(32 * MIB)},
        {"ten of them", earned_by_bursts_with_temporaries(10), EXACTLY(300 * MIB)},
        {"small purges do not make rounds", earned_by_stuttering_growth(), AT_MOST(2 * MIB)},
        {"growth with no swing", credit_after_growth(purged, MIB, 0, START).earned, EXACTLY(0)},
        {"a second of the loop", credit_after_decay(loop, 100 * MIB, SECOND).earned,
         EXACTLY(100 * MIB)},
        {"a second of a smaller one", credit_after_decay(loop, 10 * MIB, SECOND).earned,
         EXACTLY(40 * MIB)},
        {"a second of light traffic", credit_after_decay(loop, 0, SECOND).earned, EXACTLY(0)},
        {"the first call after a silence", credit_after_decay(loop, 100 * MIB, 2 * SECOND).earned,
         EXACTLY(0)},
    };
    CHECK_ROWS(rows);
}

struct story {
    struct history history;
    struct figures heap;
    uint64_t now;
};

/* The heap has these figures, in MiB, after so long. */
static struct story becomes(struct story story, size_t used, size_t idle, size_t scattered,
                            uint64_t time) {
    const struct figures heap = {
        .used = used * MIB, .idle = idle * MIB, .scattered = scattered * MIB};
    return (struct story){policy_advance(story.history, heap, 0, story.now + time), heap,
                          story.now + time};
}

static struct story new_heap(size_t used, size_t idle, size_t scattered) {
    return becomes((struct story){0}, used, idle, scattered, START);
}

static struct plan plan_with(struct story story, size_t earned, struct overrides overrides) {
    return policy_plan(story.heap, earned, story.history.settled != 0, overrides);
}

static struct plan plan(struct story story) {
    return plan_with(story, 0, (struct overrides){0});
}

static struct story never_steady(size_t seconds) {
    struct story story = new_heap(160, 80, 0);
    for (size_t second = 0; second < seconds; second++)
        story = becomes(story, second % 2 == 0 ? 200 : 160, 80, 0, SECOND);
    return story;
}

TEST(a_heap_settles_when_its_use_is_steady) {
    const struct story wasteful = new_heap(160, 160, 0);
    const struct story settled = becomes(wasteful, 160, 160, 0, 2 * SECOND);
    const struct story dense = new_heap(160, 0, 4);
    const struct row rows[] = {
        {"a new heap", plan(wasteful).settled, NO},
        {"as much waste as use, for 1.5 s",
         plan(becomes(wasteful, 160, 160, 0, 1500 * MILLISECOND)).settled, NO},
        {"for 2 s", plan(settled).settled, YES},
        {"then purged", plan(becomes(settled, 160, 11, 0, 0)).settled, YES},
        {"then a little more in use", plan(becomes(settled, 165, 11, 0, 0)).settled, YES},
        {"or much more", plan(becomes(settled, 170, 11, 0, 0)).settled, NO},
        {"little waste, for 7 s", plan(becomes(dense, 160, 0, 4, 7 * SECOND)).settled, NO},
        {"for 8 s", plan(becomes(dense, 160, 0, 4, 8 * SECOND)).settled, YES},
        {"slabs thin out at once", plan(becomes(dense, 160, 0, 26, 0)).settled, YES},
        {"as use falls", plan(becomes(dense, 138, 0, 26, 0)).settled, NO},
        {"never steady, for 29 s", plan(never_steady(29)).settled, NO},
        {"for 30 s", plan(never_steady(30)).settled, YES},
    };
    CHECK_ROWS(rows);
}

TEST(the_plan_keeps_a_little_a_share_and_the_credit) {
    const struct story moving = new_heap(160, 160, 0);
    const struct story settled = becomes(moving, 160, 160, 0, 2 * SECOND);
    const struct overrides none = {0};
    const struct overrides fixed = {.fixed = 64 * MIB + 1};
    const struct overrides purger = {.fixed = 64 * MIB + 1, .background = true};
    const struct overrides tuned = {.fixed = 1, .at_least = 500 * MIB};
    const struct row rows[] = {
        {"idle, in an empty heap", plan(new_heap(0, 0, 0)).idle, EXACTLY(MIB)},
        {"idle", plan(moving).idle, EXACTLY(11 * MIB)},
        {"idle, with credit", plan_with(moving, 20 * MIB, none).idle, EXACTLY(31 * MIB)},
        {"scattered", plan(moving).scattered, EXACTLY(21 * MIB)},
        {"scattered, with credit", plan_with(moving, 20 * MIB, none).scattered, EXACTLY(41 * MIB)},
        {"the same once settled", plan_with(settled, 20 * MIB, none).scattered, EXACTLY(21 * MIB)},
        {"least piece, moving", plan(moving).piece, EXACTLY(GRANULE)},
        {"of a small heap", plan(new_heap(1, 4, 0)).piece, EXACTLY(256 * KIB)},
        {"settled", plan(settled).piece, EXACTLY(0)},
        {"emptying", plan(new_heap(16, 4, 140)).piece, EXACTLY(0)},
        {"not yet emptying", plan(new_heap(16, 4, 130)).emptying, NO},
        {"a loop between rounds", plan_with(new_heap(0, 64, 0), 64 * MIB, none).emptying, NO},
        {"SHALE_RETAIN", plan_with(settled, 500 * MIB, fixed).idle, EXACTLY(64 * MIB)},
        {"with the purger, moving", plan_with(moving, 0, purger).idle, EXACTLY(64 * MIB)},
        {"with the purger, settled", plan_with(settled, 0, purger).idle, EXACTLY(11 * MIB)},
        {"mallopt", plan_with(settled, 0, tuned).idle, EXACTLY(500 * MIB)},
    };
    CHECK_ROWS(rows);
}

TEST(fruitless_sweeps_rest_longer) {
    const struct figures heap = new_heap(192, 0, 64).heap;
    const struct row rows[] = {
        {"after a good one", policy_sweep_rest(heap, SECOND, MIB), EXACTLY(TICK_PERIOD)},
        {"after a poor one", policy_sweep_rest(heap, TICK_PERIOD, 0), EXACTLY(2 * TICK_PERIOD)},
        {"after many", policy_sweep_rest(heap, 100 * SECOND, 0), SECOND, 1100 * MILLISECOND},
    };
    CHECK_ROWS(rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_earns_its_memory_and_bursts_do_not),
        cmocka_unit_test(a_heap_settles_when_its_use_is_steady),
        cmocka_unit_test(the_plan_keeps_a_little_a_share_and_the_credit),
        cmocka_unit_test(fruitless_sweeps_rest_longer)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
