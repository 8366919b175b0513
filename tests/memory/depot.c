/* The depot is idle memory: any thread can use it, and trimming and housekeeping empty it. */
#include "heap.h"
#include "threads_portable.h"

#include <malloc.h>

#define SIZES 200, 3000, 20 * KIB, 100 * KIB, 300 * KIB, 2 * MIB
enum { BYTES = 16 * MIB };

static void loop(void *size) {
    for (int round = 0; round < EARNING_ROUNDS; round++)
        free_heap(fill_heap(BYTES, *(const size_t *)size));
}

/* Another thread's loop leaves its memory behind. Returns what was held before. */
static size_t stock_with(size_t size) {
    const size_t before = held();
    thread_run(loop, &size);
    REQUIRE(held() >= before + BYTES / 2);
    return before;
}

static size_t held_after_a_trim(size_t size) {
    const size_t before = stock_with(size);
    malloc_trim(0);
    return growth(before, held());
}

TEST(trimming_empties_the_depot) {
    ASSERT_EACH_WITHIN(held_after_a_trim, 0, MIB, SIZES);
}

static void loop_in_every_size(void *unused) {
    (void)unused;
    const size_t sizes[] = {SIZES};
    void *heaps[COUNT_OF(sizes)];
    for (int round = 0; round < EARNING_ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            heaps[i] = fill_heap(4 * MIB, sizes[i]);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            free_heap(heaps[i]);
    }
}

TEST(housekeeping_gives_back_what_the_depot_holds) {
    const size_t before = held();
    thread_run(loop_in_every_size, NULL);
    assert_true(held() >= before + 12 * MIB);
    stay_lightly_busy(4);
    assert_in_range(growth(before, held()), 0, 3 * MIB);
}

/* Beside this much in use, the depot's blocks are far within the bound on idle memory. */
TEST(blocks_that_stay_unused_in_the_depot_return_to_their_slabs) {
    enum { SIZE = 20 * KIB };
    for (int i = 0; i < 256; i++)
        overcommitted(MIB);
    thread_run(loop_in_every_size, NULL);
    stay_lightly_busy(4);
    const shale_statistics statistics = statistics_now();
    size_t slabs = 0;
    for (size_t i = 0; i < statistics.class_count; i++)
        slabs += statistics.classes[i].block_size >= SIZE ? statistics.classes[i].slab_bytes : 0;
    assert_int_equal(slabs, 0);
}

static void use_processor(size_t place) {
    cpu_set_t allowed;
    cpu_set_t chosen;
    REQUIRE(sched_getaffinity(getppid(), sizeof allowed, &allowed) == 0);
    CPU_ZERO(&chosen);
    place %= (size_t)CPU_COUNT(&allowed);
    for (size_t processor = 0; processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &allowed) && place-- == 0)
            CPU_SET(processor, &chosen);
    }
    REQUIRE(sched_setaffinity(0, sizeof chosen, &chosen) == 0);
}

static void work_on_processor(void *place) {
    use_processor(*(const size_t *)place);
    churn(*(const size_t *)place, 1000, 256 * KIB);
}

static size_t idle_after_work_on(size_t processors) {
    const size_t before = held();
    for (size_t turn = 0; turn < 16; turn++)
        thread_run(work_on_processor, &(size_t){turn % processors});
    stay_lightly_busy(3);
    return growth(before, held());
}

/* On as many of 16 as the machine has. tests/kernels has them all. */
TEST(many_processors_keep_no_more_idle_memory_than_one) {
    const size_t on_one = measure_forked(idle_after_work_on, 1);
    assert_in_range(on_one, 0, 3 * MIB);
    assert_in_range(measure_forked(idle_after_work_on, 16), 0, on_one + 2 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trimming_empties_the_depot),
        cmocka_unit_test(housekeeping_gives_back_what_the_depot_holds),
        cmocka_unit_test(blocks_that_stay_unused_in_the_depot_return_to_their_slabs),
        cmocka_unit_test(many_processors_keep_no_more_idle_memory_than_one),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
