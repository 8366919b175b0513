/* The search for free units, against a scan of an array. No memory is behind these units. */
#include "test.h"

#include "../verify/checks.h"

#include "shale.c" /* NOLINT(bugprone-suspicious-include) */

#define WINDOW 2048

struct window {
    struct leaf *leaf;
    size_t base;
    bool unheld[WINDOW];
    bool backed[WINDOW];
};

static struct leaf *leaf_with(size_t first, size_t count) {
    const char *const start = (const char *)(ADDRESS_LIMIT - LEAF_SIZE + first * UNIT);
    assert_true(page_map_provide(start, count * UNIT));
    return leaf_of(start);
}

static bool is_in_view(const struct window *window, enum view view, size_t unit) {
    return window->unheld[unit] && (view != VIEW_BACKED || window->backed[unit]);
}

/* The start of the lowest run of `count`, or WINDOW. */
static size_t lowest_run(const struct window *window, enum view view, size_t count) {
    for (size_t unit = 0, run = 0; unit < WINDOW; unit++) {
        run = is_in_view(window, view, unit) ? run + 1 : 0;
        if (run == count)
            return unit + 1 - count;
    }
    return WINDOW;
}

/* The highest granule with a purgeable run of `count`, or WINDOW. */
static size_t highest_purgeable(const struct window *window, size_t count) {
    size_t found = WINDOW;
    bool has_idle = false;
    for (size_t unit = 0, run = 0; unit < WINDOW; unit++) {
        if (unit % GRANULE_UNITS == 0 || !window->unheld[unit])
            run = has_idle = false;
        run += window->unheld[unit];
        has_idle |= is_in_view(window, VIEW_BACKED, unit);
        if (run >= count && has_idle)
            found = unit / GRANULE_UNITS;
    }
    return found;
}

static bool keep_run(void *context, struct units run) {
    *(struct units *)context = run;
    return true;
}

static void release_some(struct window *window, struct choices *choices) {
    const size_t first = choose(choices, WINDOW);
    const size_t limit = smaller(first + 1 + choose(choices, 500), WINDOW);
    const bool backed = choose(choices, 2) == 0;
    size_t end = first;
    for (; end < limit && !window->unheld[end]; end++) {
        window->unheld[end] = true;
        window->backed[end] = backed;
    }
    const struct units units = {window->leaf, window->base + first, window->base + end};
    if (end > first) {
        (backed ? units_mark : units_unmark)(units, UNIT_BACKED);
        units_release(units);
    }
}

static void search_for_purging(const struct window *window, size_t count) {
    struct units run;
    const bool found = units_search(&(struct search){VIEW_PURGEABLE, count, true, keep_run, &run});
    assert_int_equal(found ? (run.first - window->base) / GRANULE_UNITS : WINDOW,
                     highest_purgeable(window, count));
}

static void claim_lowest(struct window *window, enum view view, size_t count) {
    struct units run;
    const bool found = units_search(&(struct search){view, count, false, keep_run, &run});
    assert_int_equal(found ? run.first - window->base : WINDOW, lowest_run(window, view, count));
    if (!found)
        return;
    run.end = run.first + count;
    assert_true(units_claim(run));
    assert_false(units_claim(run));
    memset(window->unheld + (run.first - window->base), false, count);
}

static void search_window(size_t base) {
    struct window window = {.leaf = leaf_with(base, WINDOW), .base = base};
    struct choices choices = seeded(base, 0);
    for (int round = 0; round < 4000; round++) {
        release_some(&window, &choices);
        search_for_purging(&window, 1 + choose(&choices, GRANULE_UNITS));
        const size_t count = 1 + choose(&choices, (size_t)2 << choose(&choices, 10));
        claim_lowest(&window, round % 2 == 0 ? VIEW_FREE : VIEW_BACKED, count);
    }
    for (size_t unit = 0; unit < WINDOW; unit++)
        assert_true(units_claim((struct units){window.leaf, base + unit, base + unit + 1}) ==
                    window.unheld[unit]);
}

TEST(each_view_finds_the_run_that_a_scan_would) {
    search_window(0);
    search_window(LEAF_UNITS / 2 - WINDOW / 2);
    search_window(LEAF_UNITS - WINDOW);
}

/* More granules have a misaligned hole than the search for an exact fit will look at. */
TEST(an_aligned_span_is_found_past_misaligned_holes) {
    const size_t last = 2 * GRANULE_UNITS * ALIGNED_TRIES;
    struct leaf *const leaf = leaf_with(0, last + GRANULE_UNITS);
    for (size_t unit = 0; unit <= last; unit += GRANULE_UNITS)
        units_release((struct units){leaf, unit + 1, unit + (unit == last ? 8 : 5)});
    struct units claimed;
    assert_true(claim_span(&(struct caller){0}, VIEW_FREE, 4 * UNIT, 4, &claimed));
    assert_int_equal(claimed.first, last + 4);
    for (size_t unit = 0; unit <= last; unit += GRANULE_UNITS)
        assert_true(units_claim((struct units){leaf, unit + 1, unit + (unit == last ? 4 : 5)}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_finds_the_run_that_a_scan_would),
        cmocka_unit_test(an_aligned_span_is_found_past_misaligned_holes)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
