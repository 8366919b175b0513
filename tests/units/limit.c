/* A limit that is a share of memory, with the clock, the threads and what is resident made up. */
#include "test.h"

static uintptr_t running_thread;
#define SHALE_OS_THREAD_KEY_H
#define os_thread_key() running_thread

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/options.c"
#include "pages/limit.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define THREADS 50

static uint64_t time_now;
static size_t resident_now;

uint64_t os_microseconds(void) {
    return time_now;
}

size_t os_memory_in_use(void) {
    return resident_now;
}

/* Under a limit of 128 MiB, the first thread has 400 MiB of which 10 are resident. */
static void begin_with_untouched_heap(void) {
    counter_set(&option_values[OPTION_LIMIT], 128 * MIB);
    counter_set(&limit_is_share, true);
    usage_withdraw(counter_get(&limit_promised));
    time_now += 100 * SECOND;
    resident_now = 10 * MIB;
    running_thread = 1;
    for (int i = 0; i < 400; i++)
        assert_true(usage_promise(MIB));
}

TEST(threads_have_the_time_to_fill_all_their_blocks) {
    begin_with_untouched_heap();
    for (running_thread = 2; running_thread < 2 + THREADS; running_thread++)
        assert_true(usage_promise(2 * MIB));
    time_now += 3 * SECOND;
    assert_false(usage_promise(30 * MIB));
    time_now += 2 * SECOND;
    assert_true(usage_promise(30 * MIB));
}

TEST(a_block_that_has_been_filled_does_not_count_twice) {
    begin_with_untouched_heap();
    assert_true(usage_promise(60 * MIB));
    resident_now += 60 * MIB;
    running_thread = 2;
    assert_false(usage_promise(60 * MIB));
    assert_true(usage_promise(50 * MIB));
}

TEST(free_memory_is_reused_only_while_there_is_room_to_fill_it) {
    begin_with_untouched_heap();
    while (resident_now < 400 * MIB && usage_may_reuse(MIB))
        resident_now += MIB;
    assert_in_range(resident_now, 126 * MIB, 128 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_have_the_time_to_fill_all_their_blocks),
        cmocka_unit_test(a_block_that_has_been_filled_does_not_count_twice),
        cmocka_unit_test(free_memory_is_reused_only_while_there_is_room_to_fill_it)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
