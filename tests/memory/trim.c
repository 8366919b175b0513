/* What malloc_trim reaches, and what it gives back. */
#include "heap.h"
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

static pthread_key_t key;

/* The thread's first call comes too late for any exit hook. */
static void fill_cache_in_last_round(void *round) {
    if ((uintptr_t)round == PTHREAD_DESTRUCTOR_ITERATIONS)
        fill_cache(NULL);
    else
        pthread_setspecific(key, (char *)round + 1);
}

static void arm_key(void *unused) {
    (void)unused;
    pthread_setspecific(key, (void *)1);
}

static void assert_trim_reaches_the_dead(void (*life)(void *)) {
    struct thread threads[THREADS];
    const size_t before = resident_bytes();
    pthread_barrier_init(&meeting, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], life, NULL);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    while (thread_count() > 1) /* A join returns just before the kernel forgets the thread. */
        sleep_milliseconds(1);
    malloc_trim(0);
    assert_in_range(resident_bytes(), 0, before + 2 * MIB);
}

TEST(trim_reaches_the_caches_of_ended_threads) {
    assert_trim_reaches_the_dead(fill_cache);
}

TEST(trim_reaches_those_that_missed_their_exit_hook) {
    assert_int_equal(pthread_key_create(&key, fill_cache_in_last_round), 0);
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
    const size_t before = resident_bytes();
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
    const size_t after = resident_bytes();
    atomic_store(&finished, true);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    assert_in_range(after, 0, before + 3 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trim_reaches_the_caches_of_ended_threads),
        cmocka_unit_test(trim_reaches_those_that_missed_their_exit_hook),
        cmocka_unit_test(trim_reaches_the_caches_of_active_threads),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
