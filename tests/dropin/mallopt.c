/* mallopt keeps memory as it does in glibc. Hardened mode, which reuses memory late, is exempt. */
#include "dropin.h"

#include <sys/prctl.h>

static void fill_and_free(size_t count, size_t size) {
    static void *blocks[400];
    for (size_t i = 0; i < count; i++)
        blocks[i] = stamped_new(size);
    for (size_t i = 0; i < count; i++)
        stamped_free(blocks[i]);
}

static size_t faults_of(size_t rounds, size_t count, size_t size) {
    const size_t before = page_faults();
    for (size_t round = 0; round < rounds; round++)
        fill_and_free(count, size);
    return page_faults() - before;
}

/* With small pages, so that a fault stands for a known amount. */
static void begin_counting_faults(void) {
    REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
}

TEST(the_real_time_recipe_leaves_no_faults) {
    begin_counting_faults();
    assert_true(mallopt(M_TRIM_THRESHOLD, -1) && mallopt(M_MMAP_MAX, 0));
    fill_and_free(1, 100 * MIB);
    assert_in_range(faults_of(2, 300, 100000), 0, 100);
    assert_in_range(faults_of(2, 400, 3000), 0, 100);
    assert_in_range(faults_of(2, 2, 40 * MIB), 0, 100);
}

TEST(glibcs_own_trim_threshold_purges_no_more_than_glibc) {
    begin_counting_faults();
    assert_true(mallopt(M_TRIM_THRESHOLD, 128 * KIB));
    void *blocks[9];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = stamped_new(100000);
    for (size_t i = 0; i < COUNT_OF(blocks) - 1; i++) /* The last keeps the top of the heap. */
        stamped_free(blocks[i]);
    assert_in_range(faults_of(200, 8, 100000), 0, 400);
}

TEST(padding_and_the_mapping_threshold_keep_memory_too) {
    begin_counting_faults();
    assert_true(mallopt(M_TOP_PAD, 64 * MIB) && mallopt(M_MMAP_THRESHOLD, 30 * MIB));
    fill_and_free(2, 24 * MIB);
    assert_in_range(faults_of(1, 2, 24 * MIB), 0, 100);
}

TEST(malloc_trim_still_releases_what_tuning_kept) {
    assert_true(mallopt(M_TRIM_THRESHOLD, -1) && mallopt(M_MMAP_MAX, 0));
    const size_t before = resident_bytes();
    fill_and_free(300, 100000);
    malloc_trim(0);
    assert_in_range(resident_bytes(), 0, before + 3 * MIB);
}

TEST(mallopt_refuses_what_glibc_refuses) {
    assert_int_equal(mallopt(M_MXFAST, 64), 1);
    assert_int_equal(mallopt(M_MXFAST, 1000), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_time_recipe_leaves_no_faults),
        cmocka_unit_test(glibcs_own_trim_threshold_purges_no_more_than_glibc),
        cmocka_unit_test(padding_and_the_mapping_threshold_keep_memory_too),
        cmocka_unit_test(malloc_trim_still_releases_what_tuning_kept),
        cmocka_unit_test(mallopt_refuses_what_glibc_refuses),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
