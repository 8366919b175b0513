/* How much free memory is kept, and for how long. */
#include "heap.h"
#include "memory_calls.h"

#include <sched.h>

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
    assert_in_range(held(), 0, 4 * MIB);
}

/* As a percentage of the pages touched. */
static void print_refaults(void) {
    forgo_huge_pages();
    const size_t sizes[] = {4000, 200 * KIB, 12 * MIB};
    size_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int round = 0; round < EARNING_ROUNDS + 5; round++) {
            const size_t before = page_faults();
            free_heap(fill_heap(24 * MIB, sizes[i]));
            faults += round < EARNING_ROUNDS ? 0 : page_faults() - before;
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

static size_t kept_after_three_bursts(size_t block_size) {
    const size_t before = held();
    for (int burst = 0; burst < 3; burst++)
        free_heap(fill_heap(96 * MIB, block_size));
    return growth(before, held());
}

TEST(a_few_bursts_earn_nothing) {
    const size_t sizes[] = {4096, 200, 300 * KIB, 12 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_in_range(measure_forked(kept_after_three_bursts, sizes[i]), 0, 6 * MIB);
}

/* Memory that is needed again only after a second earns no credit. */
TEST(bursts_with_long_pauses_between_them_earn_nothing) {
    const size_t before = held();
    for (int burst = 0; burst < 5; burst++) {
        sleep_milliseconds(burst == 0 ? 0 : 1100);
        free_heap(fill_heap(12 * MIB, 4000));
    }
    assert_in_range(held(), 0, before + 4 * MIB);
}

struct traffic {
    size_t block_size;
    size_t goal;
};

/* Ten pairs of calls a second, for eight seconds. */
static void serve_lightly(void *argument) {
    const struct traffic *traffic = argument;
    for (int call = 0; call < 80; call++) {
        free(touched(traffic->block_size));
        sleep_milliseconds(100);
    }
}

static void assert_decay_under_traffic_of(size_t block_size) {
    struct traffic traffic = {block_size, held() + 6 * MIB};
    churn(1, 2000, 4 * KIB); /* So that the cache can serve small calls. */
    earn_credit(64 * MIB);
    serve_lightly(&traffic);
    assert_in_range(held(), 0, traffic.goal);
}

TEST(a_surplus_decays_under_light_traffic) {
    assert_decay_under_traffic_of(100);
}

TEST(a_surplus_decays_under_light_traffic_in_buffers) {
    assert_decay_under_traffic_of(64 * KIB);
}

/* The children of this process get a time namespace of their own. */
static void shift_the_clock_of_children(int seconds) {
    enum { NEW_TIME = 0x80 }; /* CLONE_NEWTIME, which older headers lack. */
    if (unshare(NEW_TIME) != 0)
        skip_because("a time namespace needs root");
    const int offsets = open("/proc/self/timens_offsets", O_WRONLY);
    REQUIRE(dprintf(offsets, "monotonic %d 0\n", seconds) > 0 && close(offsets) == 0);
}

static size_t held_after_a_loop_in(size_t block_size) {
    const size_t before = held();
    for (int round = 0; round < EARNING_ROUNDS; round++)
        free_heap(fill_heap(32 * MIB, block_size));
    REQUIRE(held() >= before + 16 * MIB);
    stay_lightly_busy(4);
    return growth(before, held());
}

static void loop_an_hour_earlier(const void *unused) {
    (void)unused;
    stay_lightly_busy(1);
    shift_the_clock_of_children(0);
    const pid_t child = fork_plainly();
    if (child == 0)
        print_figure(&(struct forked_figure){held_after_a_loop_in, 60000});
    else
        REQUIRE(wait_for(child) == 0);
}

/* As when a process is restored on a machine that has been up for less long. */
TEST(a_surplus_decays_after_the_clock_steps_back) {
    shift_the_clock_of_children(3600);
    assert_in_range(assert_success(run_forked(loop_an_hour_earlier, NULL)), 0, 4 * MIB);
}

static pthread_barrier_t turn;

static void serve_lightly_after_the_work(void *traffic) {
    churn(1, 2000, 4 * KIB);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    serve_lightly(traffic);
}

TEST(a_surplus_decays_under_another_threads_light_traffic) {
    struct traffic traffic = {100, held() + 6 * MIB};
    struct thread server;
    pthread_barrier_init(&turn, NULL, 2);
    thread_start(&server, serve_lightly_after_the_work, &traffic);
    pthread_barrier_wait(&turn);
    earn_credit(64 * MIB);
    pthread_barrier_wait(&turn);
    thread_join(&server);
    assert_in_range(held(), 0, traffic.goal);
}

enum own_mapping { BY_CALLOC, BY_SIZE, BY_ALIGNMENT, OWN_MAPPING_KINDS };

static size_t faults_beside_an_untouched_mapping(size_t kind) {
    forgo_huge_pages();
    configure_or_stop("SHALE_RETAIN", "1G");
    size_t before = 0;
    for (int round = 0; round < 7; round++) {
        before = round == 2 ? page_faults() : before;
        void *mapped = kind == BY_CALLOC ? calloc(1, 33 * MIB)
                       : kind == BY_SIZE ? malloc(200 * MIB)
                                         : aligned_alloc(16 * MIB, 16 * MIB);
        REQUIRE(mapped != NULL);
        free(mapped);
        free(touched(30 * MIB));
    }
    return (page_faults() - before) / 5;
}

TEST(a_block_with_its_own_mapping_leaves_what_the_setting_keeps) {
    for (size_t kind = 0; kind < OWN_MAPPING_KINDS; kind++)
        assert_in_range(measure_forked(faults_beside_an_untouched_mapping, kind), 0, 200);
}

enum { FREERS = 8 };

static void free_with_the_others(void *block) {
    pthread_barrier_wait(&turn);
    free(block);
}

static void delay_purges(const struct seccomp_data *call) {
    if (bytes_given_back(call) != 0)
        sleep_milliseconds(10);
}

/* The heap is at its bound, and every thread's free finds the purges before it still under way. */
TEST(threads_do_not_each_purge_the_same_excess) {
    configure_or_stop("SHALE_RETAIN", "64M");
    const size_t before = held();
    void *blocks[FREERS];
    for (size_t i = 0; i < FREERS; i++)
        blocks[i] = touched(8 * MIB);
    free_heap(fill_heap(64 * MIB, 8 * MIB));
    watch_memory_calls(delay_purges);
    struct thread threads[FREERS];
    pthread_barrier_init(&turn, NULL, FREERS);
    for (size_t i = 0; i < FREERS; i++)
        thread_start(&threads[i], free_with_the_others, blocks[i]);
    for (size_t i = 0; i < FREERS; i++)
        thread_join(&threads[i]);
    assert_in_range(growth(before, held()), 48 * MIB, 129 * MIB);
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
        cmocka_unit_test(a_few_bursts_earn_nothing),
        cmocka_unit_test(bursts_with_long_pauses_between_them_earn_nothing),
        cmocka_unit_test(a_surplus_decays_under_light_traffic),
        cmocka_unit_test(a_surplus_decays_under_light_traffic_in_buffers),
        cmocka_unit_test(a_surplus_decays_after_the_clock_steps_back),
        cmocka_unit_test(a_surplus_decays_under_another_threads_light_traffic),
        cmocka_unit_test(a_block_with_its_own_mapping_leaves_what_the_setting_keeps),
        cmocka_unit_test(threads_do_not_each_purge_the_same_excess),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
