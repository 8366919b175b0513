/* The medians, intervals and verdicts behind `shale compare` and bench/run. */
#include "cli/summary.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

/* Of the values first, first + 1, and so on, given in descending order. */
static struct summary summary_of_run(size_t first, size_t count) {
    static double values[2000];
    for (size_t index = 0; index < count; index++) {
        values[index] = (double)(first + count - 1 - index);
    }
    return summarise(values, count);
}

static void the_median_is_the_middle(void **state) {
    (void)state;
    assert_true(summary_of_run(7, 1).median == 7);
    assert_true(summary_of_run(1, 5).median == 3);
    assert_true(summary_of_run(1, 4).median == 2.5);
}

/* The ranks are those of the sign test at 95%. */
static void the_interval_follows_the_binomial_distribution(void **state) {
    (void)state;
    static const size_t ranks[][2] = {{1, 1},  {2, 1},  {8, 1},    {9, 2},     {11, 2},
                                      {12, 3}, {20, 6}, {100, 40}, {2000, 956}};
    for (size_t index = 0; index < sizeof ranks / sizeof ranks[0]; index++) {
        const struct summary summary = summary_of_run(1, ranks[index][0]);
        assert_int_equal((size_t)summary.low, ranks[index][1]);
        assert_int_equal((size_t)summary.high, ranks[index][0] + 1 - ranks[index][1]);
    }
}

static void the_spread_is_half_the_interval(void **state) {
    (void)state;
    assert_true(spread_percent(summary_of_run(98, 5)) == 2);
    assert_true(spread_percent(summary_of_run(0, 1)) == 0);
}

static void only_separate_intervals_of_enough_runs_differ(void **state) {
    (void)state;
    assert_false(within_noise(summary_of_run(1, 4), summary_of_run(5, 4)));
    assert_false(within_noise(summary_of_run(5, 4), summary_of_run(1, 4)));
    assert_true(within_noise(summary_of_run(1, 4), summary_of_run(4, 4)));
    assert_true(within_noise(summary_of_run(1, 3), summary_of_run(100, 3)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_median_is_the_middle),
        cmocka_unit_test(the_interval_follows_the_binomial_distribution),
        cmocka_unit_test(the_spread_is_half_the_interval),
        cmocka_unit_test(only_separate_intervals_of_enough_runs_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
