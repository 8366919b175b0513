/* Size classes, the search for free units, and the parser, each against a plain restatement. */
#include "checks.h"

#include "shale.c"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void each_size_gets_the_smallest_class_that_holds_it(void **state) {
    (void)state;
    assert_int_equal(class_of_size(0), 1);
    assert_int_equal(class_size(CLASS_COUNT - 1), SMALL_MAX);
    for (size_t size = 1; size <= SMALL_MAX; size++) {
        const size_t size_class = class_of_size(size);
        assert_in_range(size_class, 1, CLASS_COUNT - 1);
        assert_in_range(size, class_size(size_class - 1) + 1, class_size(size_class));
        assert_true(class_size(size_class) - size < larger(MIN_ALIGNMENT, size / 8 + 1));
    }
}

static void a_class_keeps_the_alignment_of_its_sizes(void **state) {
    (void)state;
    for (size_t alignment = MIN_ALIGNMENT; alignment <= UNIT; alignment *= 2)
        for (size_t size = alignment; size <= SMALL_MAX; size += alignment)
            assert_int_equal(class_size(class_of_size(size)) % alignment, 0);
}

static void a_slab_knows_its_blocks_from_every_other_address(void **state) {
    (void)state;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct slab *const slab = slab_create(size_class);
        assert_non_null(slab);
        const size_t block_size = class_size(size_class);
        for (size_t offset = 0; offset < status_size(atomic_load(&slab->status)); offset++)
            assert_true(slab_has_block_at(slab, slab->base + offset) ==
                        (offset % block_size == 0 && offset / block_size < slab->capacity));
    }
}

#define WINDOW 2048

/* The start of the lowest run of `count` at a multiple of `step`, or WINDOW. */
static size_t lowest_run(const bool *unheld, size_t base, size_t count, size_t step) {
    for (size_t unit = 0, run = 0; unit < WINDOW; unit++) {
        run = unheld[unit] ? run + 1 : 0;
        if (run >= count && (base + unit + 1 - count) % step == 0)
            return unit + 1 - count;
    }
    return WINDOW;
}

static void release_some(struct leaf *leaf, size_t base, bool *unheld, struct choices *choices) {
    const size_t first = choose(choices, WINDOW);
    const size_t limit = smaller(first + 1 + choose(choices, 500), WINDOW);
    size_t end = first;
    for (; end < limit && !unheld[end]; end++)
        unheld[end] = true;
    if (end > first)
        units_release((struct units){leaf, base + first, base + end});
}

/* Works on bits alone: there is no memory behind this leaf. */
static void search_window(struct leaf *leaf, size_t base) {
    bool unheld[WINDOW] = {false};
    struct choices choices = seeded(base, 0);
    for (int round = 0; round < 4000; round++) {
        release_some(leaf, base, unheld, &choices);
        const size_t count = 1 + choose(&choices, (size_t)2 << choose(&choices, 10));
        const size_t step = (size_t)1 << (round % 4 == 0 ? choose(&choices, 8) : 0);
        const size_t expected = lowest_run(unheld, base, count, step);
        struct units claimed;
        size_t unit;
        assert_true(units_find_highest(leaf, VIEW_FREE, count, &unit) ==
                    (lowest_run(unheld, base, count, 1) < WINDOW));
        assert_true(units_claim_lowest(VIEW_FREE, count, step, &claimed) == (expected < WINDOW));
        if (expected == WINDOW)
            continue;
        assert_int_equal(claimed.first, base + expected);
        assert_int_equal(claimed.end, claimed.first + count);
        assert_false(units_claim(claimed));
        memset(unheld + (claimed.first - base), false, count);
    }
    for (size_t unit = 0; unit < WINDOW; unit++)
        assert_true(units_claim((struct units){leaf, base + unit, base + unit + 1}) ==
                    unheld[unit]);
}

/* There are more words with a misaligned hole than the search for an exact fit will look at. */
static void search_past_misaligned_holes(struct leaf *leaf) {
    const size_t words = 200;
    struct units claimed;
    for (size_t word = 0; word < words; word++)
        units_release((struct units){leaf, word * 64 + 1, word * 64 + 5});
    units_release((struct units){leaf, words * 64 + 1, words * 64 + 8});
    assert_true(units_claim_lowest(VIEW_FREE, 4, 4, &claimed));
    assert_int_equal(claimed.first, words * 64 + 4);
    for (size_t word = 0; word < words; word++) {
        assert_true(units_claim_lowest(VIEW_FREE, 4, 1, &claimed));
        assert_int_equal(claimed.first, word * 64 + 1);
    }
    assert_true(units_claim((struct units){leaf, words * 64 + 1, words * 64 + 4}));
}

static void the_search_finds_the_lowest_run(void **state) {
    (void)state;
    struct leaf *const leaf = provide_leaf((void *)(ADDRESS_LIMIT - 1));
    assert_non_null(leaf);
    search_window(leaf, 0);
    search_window(leaf, LEAF_UNITS / 2 - WINDOW / 2);
    search_window(leaf, LEAF_UNITS - WINDOW);
    search_past_misaligned_holes(leaf);
}

static void sizes_are_read_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        const char *text;
        uint64_t size;
    } cases[] = {{"0", 0},
                 {"4096", 4096},
                 {"512M", 512 * MIB},
                 {" 512 mb\n", 512 * MIB},
                 {"'2k'", 2 * KIB},
                 {"1.5 GiB", 1536 * MIB},
                 {".25M", 256 * KIB},
                 {"3 bytes", 3},
                 {"1T", MIB * MIB},
                 {"9223372036854775807", INT64_MAX}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t size = 1;
        assert_true(parse_size(cases[index].text, &size));
        assert_int_equal(size, cases[index].size);
    }
}

static void anything_else_is_no_size(void **state) {
    (void)state;
    static const char *const cases[] = {"",
                                        "M",
                                        ".",
                                        "-1",
                                        "1,500M",
                                        "1.5",
                                        "1 2",
                                        "1MM",
                                        "0x10",
                                        "1e6",
                                        "'1M",
                                        "8388608T",
                                        "9223372036854775808",
                                        "18446744073709551617"};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t size = 7;
        assert_false(parse_size(cases[index], &size));
        assert_int_equal(size, 7);
    }
}

static void words_match_whole(void **state) {
    (void)state;
    assert_true(parse_is_one_of(" \"On\" ", WORDS_FOR_YES));
    assert_true(parse_is_one_of("enabled", WORDS_FOR_YES));
    assert_false(parse_is_one_of("o", WORDS_FOR_YES));
    assert_false(parse_is_one_of("1|on", WORDS_FOR_YES));
    assert_false(parse_is_one_of("", WORDS_FOR_YES));
}

int main(void) {
    /* The search comes first, while the heap has no free units of its own. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_the_lowest_run),
        cmocka_unit_test(each_size_gets_the_smallest_class_that_holds_it),
        cmocka_unit_test(a_class_keeps_the_alignment_of_its_sizes),
        cmocka_unit_test(a_slab_knows_its_blocks_from_every_other_address),
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(anything_else_is_no_size),
        cmocka_unit_test(words_match_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
