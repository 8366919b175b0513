/* The heap stays in few mappings: the kernel allows a process about 65,000. */
#include "heap.h"
#include "threads_portable.h"

#include <malloc.h>

/* More holes than there can be mappings, each of which covers a whole huge page. */
static void make_holes(void) {
    enum { HOLES = 70000 };
    void **holes = new_table(HOLES * sizeof *holes);
    for (size_t i = 0; i < HOLES; i++) {
        holes[i] = overcommitted(4 * MIB);
        overcommitted(4 * MIB);
    }
    for (size_t i = 0; i < HOLES; i++)
        free(holes[i]);
}

enum event { HOPELESS_REQUEST, REQUEST_OVER_LIMIT, REQUEST_OVER_ADDRESS_LIMIT, TRIM };

static size_t mappings_added_by(size_t event) {
    make_holes();
    const size_t before = mapping_count();
    REQUIRE(before <= 1000);
    if (event == REQUEST_OVER_LIMIT)
        configure_or_stop("SHALE_LIMIT", "1G");
    else
        allow_only(RLIMIT_AS, 64 * MIB);
    if (event == TRIM)
        malloc_trim(0);
    else if (event == REQUEST_OVER_ADDRESS_LIMIT)
        free(malloc(256 * MIB)); /* It may succeed, by unmapping some holes. */
    else
        REQUIRE(malloc(opaque(event == HOPELESS_REQUEST ? 64 * KIB * GIB : 2 * GIB)) == NULL);
    return growth(before, mapping_count());
}

TEST(holes_do_not_become_mappings) {
    assert_in_range(measure_forked(mappings_added_by, HOPELESS_REQUEST), 0, 1000);
    const struct forked_figure over_limit = {mappings_added_by, REQUEST_OVER_LIMIT};
    assert_in_range(assert_success_at_limit(run_forked(print_figure, &over_limit)), 0, 1000);
    assert_in_range(measure_forked(mappings_added_by, REQUEST_OVER_ADDRESS_LIMIT), 0, 4000);
    assert_in_range(measure_forked(mappings_added_by, TRIM), 0, 4000);
}

enum { THREADS = 8 };
static pthread_barrier_t meeting;

static void grow_with_the_others(void *unused) {
    (void)unused;
    pthread_barrier_wait(&meeting);
    for (int step = 0; step < 64; step++) {
        fill_heap(MIB, 1000);
        thread_yield();
    }
}

TEST(threads_that_grow_the_heap_together_make_few_mappings) {
    struct thread threads[THREADS];
    pthread_barrier_init(&meeting, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], grow_with_the_others, NULL);
    const size_t before = mapping_count();
    pthread_barrier_wait(&meeting);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    assert_in_range(growth(before, mapping_count()), 0, 32);
}

/* Every other block is freed, so that no two of the rest are neighbours. */
static size_t mappings_for_blocks_of(size_t size) {
    enum { COUNT = 8000 };
    void **blocks = new_table(COUNT * sizeof *blocks);
    const size_t before = mapping_count();
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = overcommitted(size);
    const size_t when_full = mapping_count();
    for (size_t i = 0; i < COUNT; i += 2)
        free(blocks[i]);
    malloc_trim(0);
    return growth(before, when_full > mapping_count() ? when_full : mapping_count());
}

/* 512 blocks may have a mapping each, and the heap may have 256 holes, each of which takes two. */
TEST(thousands_of_large_blocks_share_their_mappings) {
    ASSERT_EACH_WITHIN(mappings_for_blocks_of, 0, 512 + 2 * 256 + 64, 200 * KIB, 2 * MIB, 5 * MIB,
                       30 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holes_do_not_become_mappings),
        cmocka_unit_test(threads_that_grow_the_heap_together_make_few_mappings),
        cmocka_unit_test(thousands_of_large_blocks_share_their_mappings),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
