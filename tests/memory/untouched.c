/* Pages that the program never touches cost nothing, whatever was there before. */
#include "heap.h"

static size_t held_by_sparse_blocks_grown_to(size_t size) {
    const size_t before = held();
    for (int i = 0; i < 64; i++) {
        char *block = realloc(touched(i % 2 == 0 ? 100 : 5000), size);
        REQUIRE(block != NULL);
        block[0] = block[500 * KIB] = block[size - 1] = 2;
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

/* As in glibc, calloc clears the memory that it reuses and leaves fresh memory alone. */
TEST(calloc_fills_only_the_memory_that_it_reuses) {
    enum { SIZE = 3 * MIB / 4, COUNT = 64, REUSED = 4, OFFSET = 5000 };
    char *blocks[COUNT] = {0};
    free(malloc(SIZE));
    const size_t before = held();
    for (size_t round = 0; round < 8 * (size_t)COUNT; round++) {
        char **const slot = &blocks[round < COUNT ? round : round % REUSED];
        free(*slot);
        assert_non_null(*slot = calloc(1, SIZE));
        assert_int_equal((*slot)[OFFSET] | (*slot)[SIZE - 1], 0);
        (*slot)[OFFSET] = (*slot)[SIZE - 1] = 1;
        if (round == COUNT - 1)
            assert_in_range(growth(before, held()), 0, MIB + 2 * page_size() * COUNT);
    }
    assert_in_range(growth(before, held()), 0, MIB + 2 * page_size() * COUNT + REUSED * SIZE);
}

/* Buffers and stacks of which only one end is used. In pages for each, rounded down. */
static size_t pages_for_each_buffer_of(size_t size) {
    const size_t count = size < MIB / 2 ? 2000 : 400;
    const size_t before = held();
    for (size_t i = 0; i < count; i++)
        memset((char *)overcommitted(size) + (i % 2 == 0 ? 0 : size - 200), 1, 200);
    return growth(before, held()) / page_size() / count;
}

#define BUFFER_SIZES 16 * KIB, 32 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB

TEST(buffers_that_are_hardly_used_stay_sparse) {
    ASSERT_EACH_WITHIN(pages_for_each_buffer_of, 0, 1, BUFFER_SIZES);
}

TEST(buffers_beside_a_dense_heap_stay_sparse) {
    fill_heap(64 * MIB, 200);
    for (size_t size = 16 * KIB; size <= 4 * MIB; size *= 4)
        assert_in_range(pages_for_each_buffer_of(size), 0, 1);
}

/* Each connection fills and frees some scratch blocks, and keeps a buffer that it hardly uses. */
static size_t held_by_buffers_among_scratch_of(size_t scratch) {
    const size_t before = held();
    for (int connection = 0; connection < 200; connection++) {
        void *blocks[4];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = touch_pages(malloc(scratch), scratch);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            free(blocks[i]);
        memset(overcommitted(4 * MIB), 1, 200);
    }
    return growth(before + 4 * scratch, held());
}

TEST(buffers_do_not_inherit_the_pages_of_scratch_blocks) {
    ASSERT_EACH_WITHIN(held_by_buffers_among_scratch_of, 0, 8 * MIB, 20 * KIB, 100 * KIB, 600 * KIB,
                       2 * MIB);
}

/* Such a loop may earn its address space, but calloc must not then fault all of that in. */
static size_t held_by_a_loop_of_sparse_callocs_of(size_t size) {
    enum { BYTES = 128 * MIB };
    forgo_huge_pages();
    const size_t before = held();
    size_t peak = 0;
    for (int round = 0; round < EARNING_ROUNDS; round++) {
        void *chain = NULL;
        for (size_t total = 0; total < BYTES; total += size) {
            void **const block = calloc(1, size);
            REQUIRE(block != NULL);
            *block = chain;
            chain = block;
        }
        const size_t now = held();
        peak = now > peak ? now : peak;
        free_heap(chain);
    }
    return growth(before, peak);
}

/* glibc holds 18 and 6 MiB. */
TEST(a_loop_of_sparse_callocs_stays_sparse) {
    ASSERT_EACH_WITHIN(held_by_a_loop_of_sparse_callocs_of, 0, 18 * MIB, MIB, 8 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_block_that_realloc_makes_large_stays_sparse),
        cmocka_unit_test(huge_page_advice_ends_with_its_block),
        cmocka_unit_test(advice_about_fork_ends_with_its_block),
        cmocka_unit_test(calloc_fills_only_the_memory_that_it_reuses),
        cmocka_unit_test(buffers_that_are_hardly_used_stay_sparse),
        cmocka_unit_test(buffers_beside_a_dense_heap_stay_sparse),
        cmocka_unit_test(buffers_do_not_inherit_the_pages_of_scratch_blocks),
        cmocka_unit_test(a_loop_of_sparse_callocs_stays_sparse),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
