/* Pages that the program never touches cost nothing, whatever was there before. */
#include "heap.h"

static size_t held_by_sparse_blocks_grown_to(size_t size) {
    const size_t before = held();
    for (int i = 0; i < 64; i++) {
        char *block = realloc(touched(i % 2 == 0 ? 100 : 5000), size);
        REQUIRE(block != NULL);
        block[0] = block[size / 2] = 2;
    }
    return growth(before, held());
}

TEST(a_small_block_that_realloc_makes_large_stays_sparse) {
    const size_t sizes[] = {4 * MIB, MIB, 40 * MIB, 100 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_in_range(measure_forked(held_by_sparse_blocks_grown_to, sizes[i]), 0,
                        MIB + 64 * 5 * page_size());
}

/* Advises the whole pages of some blocks, and frees them. glibc maps each block of such a size. */
static void advise_and_free(size_t size, int advice) {
    char *blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = overcommitted(size);
        const size_t head = -(uintptr_t)blocks[i] % page_size();
        if (madvise(blocks[i] + head, size - page_size(), advice) != 0)
            skip_because("this kernel does not know the advice");
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static size_t held_by_sparse_blocks_after_advice_on(size_t size) {
    advise_and_free(size, MADV_HUGEPAGE);
    const size_t before = held();
    for (int i = 0; i < 100; i++)
        *(char *)overcommitted(MIB) = 1;
    return growth(before, held());
}

TEST(huge_page_advice_ends_with_its_block) {
    const size_t sizes[] = {40 * MIB, 33 * MIB, 64 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_in_range(measure_forked(held_by_sparse_blocks_after_advice_on, sizes[i]), 0,
                        2 * MIB + 100 * page_size());
}

static size_t status_of_a_child_after_advice(size_t advice) {
    advise_and_free(40 * MIB, (int)advice);
    void *blocks[32];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = stamp(overcommitted(4 * MIB), 16 * KIB);
    const pid_t child = fork_plainly();
    if (child == 0) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            stamped_check(blocks[i]);
        _exit(0);
    }
    return (size_t)wait_for(child);
}

TEST(advice_about_fork_ends_with_its_block) {
    assert_int_equal(measure_forked(status_of_a_child_after_advice, MADV_DONTFORK), 0);
    assert_int_equal(measure_forked(status_of_a_child_after_advice, MADV_WIPEONFORK), 0);
}

/* The bytes that are written lie away from any page that is sampled. */
TEST(calloc_clears_a_sparse_block_without_filling_it) {
    enum { SIZE = 3 * MIB / 4, COUNT = 64, OFFSET = 5000 };
    char *blocks[COUNT] = {0};
    free(malloc(SIZE));
    const size_t before = held();
    for (size_t round = 0; round < 8 * (size_t)COUNT; round++) {
        char **const slot = &blocks[round % COUNT];
        free(*slot);
        assert_non_null(*slot = calloc(1, SIZE));
        assert_int_equal((*slot)[OFFSET] | (*slot)[SIZE - 1], 0);
        (*slot)[OFFSET] = (*slot)[SIZE - 1] = 1;
    }
    assert_in_range(growth(before, held()), 0, MIB + 2 * page_size() * COUNT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_block_that_realloc_makes_large_stays_sparse),
        cmocka_unit_test(calloc_clears_a_sparse_block_without_filling_it),
        cmocka_unit_test(huge_page_advice_ends_with_its_block),
        cmocka_unit_test(advice_about_fork_ends_with_its_block),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
