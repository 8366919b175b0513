/* How much free memory is kept, and for how long. */
#include "heap.h"

#include <sys/prctl.h>

static void print_retained(void) {
    prove_allocator();
    const size_t before = held();
    for (int round = 0; round < 4; round++)
        free_heap(fill_heap(64 * MIB, 4000));
    printf("%zu", (held() - before) / MIB);
}

TEST(free_keeps_to_the_retention_bound) {
    assert_in_range(measure("print_retained", "SHALE_RETAIN=0"), 0, 3);
    assert_in_range(measure("print_retained", "SHALE_RETAIN=24M"), 8, 27);
    assert_in_range(measure("print_retained", "SHALE_RETAIN=1G"), 62, 72);
}

TEST(lowering_the_bound_through_the_api_takes_effect) {
    assert_int_equal(shale_configure("SHALE_RETAIN", "1G"), 0);
    free_heap(fill_heap(64 * MIB, 4000));
    assert_true(held() >= 62 * MIB);
    assert_int_equal(shale_configure("SHALE_RETAIN", "0"), 0);
    free_heap(fill_heap(4 * MIB, 4000));
    assert_in_range(resident_bytes(), 0, 4 * MIB);
}

/* About five earn the memory, and a loaded machine may spoil some. */
enum { WARM_UP_ROUNDS = 15 };

/* As a percentage of the pages touched. */
static void print_refaults(void) {
    REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    const size_t sizes[] = {4000, 200 * KIB, 12 * MIB};
    size_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int round = 0; round < WARM_UP_ROUNDS + 5; round++) {
            const size_t before = page_faults();
            free_heap(fill_heap(24 * MIB, sizes[i]));
            faults += round < WARM_UP_ROUNDS ? 0 : page_faults() - before;
        }
    }
    printf("%zu", faults * 100 / (15 * (24 * MIB / page_size())));
}

TEST(cycling_through_memory_does_not_fault_it_in_again) {
    assert_in_range(measure("print_refaults", "SHALE_RETAIN=auto"), 0, 10);
    assert_in_range(measure("print_refaults", "SHALE_RETAIN=0"), 80, 120);
}

static void print_purges_per_mebibyte(void) {
    prove_allocator();
    shale_statistics statistics;
    fill_heap(32 * MIB, 64);
    shale_stats(&statistics, sizeof statistics);
    printf("%zu", (size_t)statistics.purge_calls / 32);
}

/* Each new huge page is mostly free, and so over such a bound. */
TEST(a_small_bound_does_not_purge_a_huge_page_for_every_slab) {
    assert_in_range(measure("print_purges_per_mebibyte", "SHALE_RETAIN=0"), 0, 10);
    assert_in_range(measure("print_purges_per_mebibyte", "SHALE_RETAIN=128K"), 0, 10);
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_retained), SCENE(print_refaults),
                                   SCENE(print_purges_per_mebibyte)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(free_keeps_to_the_retention_bound),
        cmocka_unit_test(lowering_the_bound_through_the_api_takes_effect),
        cmocka_unit_test(cycling_through_memory_does_not_fault_it_in_again),
        cmocka_unit_test(a_small_bound_does_not_purge_a_huge_page_for_every_slab),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
