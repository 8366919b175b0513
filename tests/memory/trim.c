/* What malloc_trim reaches, and what it gives back. */
#include "heap.h"
#include "late_key.h"
#include "smaps.h"
#include "threads_portable.h"

#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>

enum { THREADS = 32 };
static pthread_barrier_t meeting;
static atomic_bool finished;
static atomic_int laps[THREADS];

static void fill_cache(void *unused) {
    (void)unused;
    for (size_t size = 256; size <= 32 * KIB; size += size / 4) {
        for (int round = 0; round < 8; round++)
            free_heap(fill_heap(64 * KIB, size));
    }
    pthread_barrier_wait(&meeting);
}

/* The thread's first call comes too late for any exit hook. */
static void fill_cache_in_last_round(void *round) {
    if ((uintptr_t)round == PTHREAD_DESTRUCTOR_ITERATIONS)
        fill_cache(NULL);
    else
        pthread_setspecific(late_key, (char *)round + 1);
}

static void arm_key(void *unused) {
    (void)unused;
    pthread_setspecific(late_key, (void *)1);
}

static void assert_trim_reaches_the_dead(void (*life)(void *)) {
    struct thread threads[THREADS];
    const size_t before = held();
    pthread_barrier_init(&meeting, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], life, NULL);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    while (thread_count() > 1) /* A join returns just before the kernel forgets the thread. */
        sleep_milliseconds(1);
    malloc_trim(0);
    assert_in_range(held(), 0, before + 2 * MIB);
}

TEST(trim_reaches_the_caches_of_ended_threads) {
    assert_trim_reaches_the_dead(fill_cache);
}

TEST(trim_reaches_those_that_missed_their_exit_hook) {
    late_key_destructor = fill_cache_in_last_round;
    assert_trim_reaches_the_dead(arm_key);
}

/* A thread hears of a trim when it leaves the fast paths, as a very large block always makes it do.
 */
static void stay_active(void *lap) {
    fill_cache(NULL);
    while (!atomic_load(&finished)) {
        free_heap(fill_heap(8 * KIB, 16));
        free(malloc(8 * MIB));
        atomic_fetch_add((atomic_int *)lap, 1);
        sleep_milliseconds(5);
    }
}

TEST(trim_reaches_the_caches_of_active_threads) {
    struct thread threads[THREADS];
    const size_t before = held();
    pthread_barrier_init(&meeting, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], stay_active, &laps[i]);
    pthread_barrier_wait(&meeting);
    malloc_trim(0);
    for (size_t i = 0; i < THREADS; i++) {
        for (const int seen = atomic_load(&laps[i]); atomic_load(&laps[i]) < seen + 2;)
            sleep_milliseconds(5);
    }
    malloc_trim(0);
    const size_t after = held();
    atomic_store(&finished, true);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    assert_in_range(after, 0, before + 3 * MIB);
}

/* The program's own mapping must fit where the heap was. */
static size_t mapping_fits_after_trim(size_t block_size) {
    allow_only(RLIMIT_DATA, 128 * MIB);
    free_heap(fill_heap(100 * MIB, block_size));
    malloc_trim(0);
    return mmap(NULL, 112 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

TEST(trim_gives_back_the_commit_charge) {
    const size_t sizes[] = {MIB, 1000, 10 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_true(measure_forked(mapping_fits_after_trim, sizes[i]));
}

/* A core dump leaves out the mappings marked "dd". Of the others, a debugger's takes even those
 * that cannot be read. */
static size_t dumped_after_trim(size_t block_size) {
    const void *live = touched(100);
    free_heap(fill_heap(block_size == 0 ? 0 : 128 * MIB, block_size));
    malloc_trim(0);
    size_t dumped = 0;
    struct mapping mapping;
    for (char *rest = read_mappings(); next_mapping(&rest, &mapping);) {
        if (mapping.anonymous && !has_flag(&mapping, " dd"))
            dumped += mapping.end - mapping.start;
    }
    REQUIRE(!is_mapped_with_flag(live, " dd"));
    return dumped;
}

TEST(trimmed_memory_stays_out_of_core_dumps) {
    const size_t small_heap = measure_forked(dumped_after_trim, 0);
    assert_in_range(small_heap, 1, 32 * MIB);
    assert_in_range(measure_forked(dumped_after_trim, MIB), 1, small_heap + 16 * MIB);
    assert_in_range(measure_forked(dumped_after_trim, 1000), 1, small_heap + 16 * MIB);
}

static size_t held_after_a_terabyte_in_blocks_of(size_t size) {
    const size_t count = 1024 * GIB / size;
    void **blocks = new_table(count * sizeof *blocks);
    const size_t before = held();
    for (size_t i = 0; i < count; i++)
        blocks[i] = overcommitted(size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
    malloc_trim(0);
    return growth(before, held());
}

TEST(untouched_blocks_leave_no_tables_behind) {
    assert_in_range(measure_forked(held_after_a_terabyte_in_blocks_of, 128 * MIB), 0, 6 * MIB);
    assert_in_range(measure_forked(held_after_a_terabyte_in_blocks_of, GIB), 0, 6 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trim_reaches_the_caches_of_ended_threads),
        cmocka_unit_test(trim_reaches_those_that_missed_their_exit_hook),
        cmocka_unit_test(trim_reaches_the_caches_of_active_threads),
        cmocka_unit_test(trim_gives_back_the_commit_charge),
        cmocka_unit_test(trimmed_memory_stays_out_of_core_dumps),
        cmocka_unit_test(untouched_blocks_leave_no_tables_behind),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
