/* How much a thread caches, situation by situation. */
#include "table.h"

#include "core/depth.c" /* NOLINT(bugprone-suspicious-include) */

/* The allowance after so many reviews of a thread that makes a trip every `gap` microseconds. */
static size_t after_reviews(size_t allowance, size_t reviews, double gap) {
    const size_t trips = clamp((size_t)((double)REVIEW_PERIOD / gap), 1, TRIPS_PER_REVIEW);
    for (; reviews > 0; reviews--)
        allowance = depth_allowance(allowance, trips, (uint64_t)((double)trips * gap));
    return allowance;
}

static size_t tick_after(size_t looks, size_t calls, double gap) {
    for (; looks > 0; looks--)
        calls = depth_tick_calls(calls, (uint64_t)((double)calls * gap));
    return calls;
}

/* clang-format off */
TEST(the_allowance_follows_the_rate_of_trips) {
    const size_t for_10_us = ALLOWANCE_PER_TRIP_A_MICROSECOND / 10;
    const struct row rows[] = {
        {"a trip every 10 us earns its share", after_reviews(ALLOWANCE_MIN, 30, 10), EXACTLY(for_10_us)},
        {"from above too", after_reviews(GIB, 30, 10), EXACTLY(for_10_us)},
        {"a tenth of the rate earns a tenth", after_reviews(GIB, 30, 100), EXACTLY(for_10_us / 10)},
        {"light traffic earns the least", after_reviews(GIB, 30, 10000), EXACTLY(ALLOWANCE_MIN)},
        {"one burst raises it only so far", after_reviews(MIB, 1, 0.1), EXACTLY(ALLOWANCE_GROWTH * MIB)},
        {"one lull only halves it", depth_allowance(MIB, 0, REVIEW_PERIOD), EXACTLY(MIB / 2)},
        {"each period of sleep halves it", depth_allowance(MIB, 0, 3 * REVIEW_PERIOD), EXACTLY(MIB / 8)},
        {"a day's sleep ends it", depth_allowance(GIB, 1, 86400 * SECOND), EXACTLY(ALLOWANCE_MIN)},
        {"a clock that stood still is a burst", depth_allowance(MIB, TRIPS_PER_REVIEW, 0), EXACTLY(ALLOWANCE_GROWTH * MIB)},
        {"a drained cache starts again", after_reviews(0, 1, 1), EXACTLY(CACHE_UNGRANTED)},
        {"a bin could hold a short swing", depth_could_hold(4096, 1000), EXACTLY(1)},
        {"but not one far beyond the budget", depth_could_hold(4096, 12000), EXACTLY(0)},
        {"nor one of too many blocks", depth_could_hold(16, 100000), EXACTLY(0)}};
    CHECK_ROWS(rows);
}

TEST(a_bin_is_shallow_unless_it_swings) {
    const struct row rows[] = {
        {"a new thread caches tiny blocks", depth_limit(16, ALLOWANCE_MIN, false), 1, BIN_USUAL_BLOCKS},
        {"but no large one", depth_limit(32 * KIB, ALLOWANCE_MIN, true), EXACTLY(0)},
        {"one-way traffic stays shallow", depth_limit(16, GIB, false), EXACTLY(BIN_USUAL_BLOCKS)},
        {"and takes a small share", depth_limit(4 * KIB, MIB, false) * 4 * KIB, EXACTLY(MIB / BIN_USUAL_SHARE)},
        {"swinging takes a large one", depth_limit(4 * KIB, MIB, true) * 4 * KIB, EXACTLY(MIB / BIN_DEEP_SHARE)},
        {"up to the longest array", depth_limit(16, GIB, true), EXACTLY(BIN_DEEP_BLOCKS)},
        {"a tiny block counts as what it pins", depth_limit(16, MIB, true), EXACTLY(depth_limit(BIN_PINNED_SIZE, MIB, true))},
        {"a hot loop keeps a buffer of 1 MiB", depth_limit(MIB, after_reviews(0, 30, 1), true), AT_LEAST(1)}};
    CHECK_ROWS(rows);
}

TEST(grants_share_a_budget_and_expire) {
    const size_t limit = 16 * MIB;
    const struct row rows[] = {
        {"a lone thread may have the budget", depth_grant(0, 0, 0, 0), EXACTLY(CACHE_BUDGET)},
        {"others' grants come out of it", depth_grant(0, 0, MIB, 0), EXACTLY(CACHE_BUDGET - MIB)},
        {"a large heap has more", depth_grant(GIB, 0, 0, 0), EXACTLY(CACHE_BUDGET + GIB / CACHE_BUDGET_SHARE)},
        {"a limit bounds it", depth_grant(GIB, limit, 0, 0), EXACTLY(limit / CACHE_LIMIT_SHARE)},
        {"beside sleepers, brief work gets none", depth_grant(0, 0, GIB, GRANT_EXPIRY_TRIPS - 1), EXACTLY(0)},
        {"their grants expire for long work", depth_grant(0, 0, GIB, GRANT_EXPIRY_TRIPS), MIB, CACHE_BUDGET},
        {"under a limit, by little", depth_grant(0, limit, GIB, SIZE_MAX), 1, limit / CACHE_LIMIT_SHARE / 4}};
    CHECK_ROWS(rows);
}

TEST(a_thread_looks_at_the_clock_about_once_a_tick) {
    const struct row rows[] = {
        {"a hot loop seldom looks", tick_after(200, 1, 0.01), EXACTLY(TICK_CALLS_MAX)},
        {"a call every 10 us", tick_after(200, 1, 10) * 10, TICK_PERIOD * 3 / 4, TICK_PERIOD * 5 / 4},
        {"light traffic is noticed at once", tick_after(1, TICK_CALLS_MAX, 100000), EXACTLY(1)},
        {"and a short burst does not hide it", tick_after(4, 1, 0.01), AT_MOST(TICK_CALLS_IN_SURPLUS)}};
    CHECK_ROWS(rows);
}
/* clang-format on */

TEST(no_bin_outgrows_the_allowance_or_shrinks_for_swinging) {
    for (size_t allowance = ALLOWANCE_MIN; allowance <= GIB; allowance += allowance / 3)
        for (size_t size = 16; size <= 4 * MIB; size += size / 3)
            assert_in_range(depth_limit(size, allowance, true), depth_limit(size, allowance, false),
                            smaller(allowance / size, BIN_DEEP_BLOCKS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_allowance_follows_the_rate_of_trips),
        cmocka_unit_test(a_bin_is_shallow_unless_it_swings),
        cmocka_unit_test(grants_share_a_budget_and_expire),
        cmocka_unit_test(a_thread_looks_at_the_clock_about_once_a_tick),
        cmocka_unit_test(no_bin_outgrows_the_allowance_or_shrinks_for_swinging)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
