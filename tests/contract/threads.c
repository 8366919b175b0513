/* Fork, threads stopped at any instruction, and thread exit. */
#include "allocator.h"
#include "blocks.h"
#include "child_process.h"
#include "late_key.h"
#include "threads_portable.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_bool finished;
static _Atomic(void *) exchange[512];

/* Bursts, so that much of the time is spent in refills, flushes, span claims and purges. */
static void trade(uint64_t *seed) {
    void *burst[200];
    const size_t size = random_size(seed, 8 * MIB);
    const size_t count = size > 64 * KIB ? 4 : COUNT_OF(burst);
    for (size_t i = 0; i < count; i++)
        REQUIRE((burst[i] = malloc(size)) != NULL);
    for (size_t i = 0; i < count; i++)
        stamp(burst[i], 16);
    for (size_t i = 0; i < count; i++) {
        _Atomic(void *) *slot = &exchange[next_random(seed) % COUNT_OF(exchange)];
        stamped_free(i % 4 == 0 ? atomic_exchange(slot, burst[i]) : burst[i]);
    }
    if (next_random(seed) % 64 == 0)
        malloc_trim(0);
}

static void trade_until_finished(void *argument) {
    uint64_t seed = (uintptr_t)argument;
    while (!atomic_load(&finished))
        trade(&seed);
}

static void trade_briefly(void *argument) {
    uint64_t seed = (uintptr_t)argument;
    for (int i = 0; i < 10; i++)
        trade(&seed);
}

/* Each round is many times slower when hardened. */
static uintptr_t rounds(uintptr_t usual) {
    return hardened() ? usual / 5 : usual;
}

static void allocate_in_handler(void) {
    churn(5, 50, 128 * KIB);
}

static void fork_and_work(uintptr_t seed, int generations) {
    const pid_t child = fork_plainly();
    if (child == 0) {
        struct thread helper;
        thread_start(&helper, trade_briefly, (void *)seed);
        trade_briefly((void *)(seed + 1));
        thread_join(&helper);
        malloc_trim(0);
        if (generations > 1)
            fork_and_work(seed + 2, generations - 1);
        for (size_t i = 0; i < COUNT_OF(exchange); i++)
            stamped_free(atomic_exchange(&exchange[i], NULL));
        _exit(0);
    }
    REQUIRE(wait_for(child) == 0);
}

static void fork_repeatedly(void *unused) {
    (void)unused;
    for (uintptr_t i = 0; i < rounds(20); i++)
        fork_and_work(i * 10, 2);
}

TEST(fork_is_safe_while_others_allocate) {
    pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
    struct thread threads[3];
    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], trade_until_finished, (void *)i);
    fork_repeatedly(NULL);
    thread_run(fork_repeatedly, NULL);
    atomic_store(&finished, true);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(&threads[i]);
}

static sem_t stopped;
static sem_t resumed;

static void stop_here(int number) {
    (void)number;
    const int error = errno;
    sem_post(&stopped);
    while (sem_wait(&resumed) != 0) {
    }
    errno = error;
}

TEST(a_stopped_thread_blocks_no_other) {
    assert_true(sem_init(&stopped, 0, 0) == 0 && sem_init(&resumed, 0, 0) == 0);
    const struct sigaction action = {.sa_handler = stop_here};
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    struct thread victim;
    thread_start(&victim, trade_until_finished, NULL);
    uint64_t seed = 1;
    for (uintptr_t round = 0; round < rounds(400); round++) {
        usleep(20 + next_random(&seed) % 200);
        assert_int_equal(pthread_kill(victim.handle, SIGUSR1), 0);
        assert_int_equal(sem_wait(&stopped), 0);
        trade_briefly((void *)round);
        if (round % 20 == 0) {
            thread_run(trade_briefly, &seed);
            malloc_trim(0);
            fork_and_work(round, 1);
        }
        sem_post(&resumed);
    }
    atomic_store(&finished, true);
    thread_join(&victim);
}

/* Leaves some tens of KiB in the thread's cache. */
static void fill_cache(void) {
    churn(9, 128, 2 * KIB);
}

/* Even 1 KiB lost with each thread shows. */
static void assert_no_leak(void (*life)(void *), void (*before_each)(void)) {
    size_t settled = 0;
    for (int i = 0; i < 3000; i++) {
        if (i == 500)
            settled = resident_bytes();
        if (before_each != NULL)
            before_each();
        thread_run(life, NULL);
    }
    assert_in_range(resident_bytes(), 0, settled + 2 * MIB);
}

static void plain_life(void *unused) {
    (void)unused;
    fill_cache();
}

TEST(thread_exit_leaks_nothing) {
    assert_no_leak(plain_life, NULL);
}

static uintptr_t first_allocating_round;
static atomic_int last_rounds;

static void destroy_and_rearm(void *value) {
    const uintptr_t round = (uintptr_t)value;
    if (round >= first_allocating_round)
        fill_cache();
    if (round == PTHREAD_DESTRUCTOR_ITERATIONS)
        atomic_fetch_add(&last_rounds, 1);
    pthread_setspecific(late_key, (void *)(round + 1));
}

static void arm_key(void *unused) {
    (void)unused;
    if (first_allocating_round == 0)
        fill_cache();
    pthread_setspecific(late_key, (void *)1);
}

static void assert_no_leak_from_round(uintptr_t round) {
    first_allocating_round = round;
    late_key_destructor = destroy_and_rearm;
    assert_no_leak(arm_key, NULL);
    assert_int_equal(atomic_load(&last_rounds), 3000);
}

TEST(destructors_may_allocate_through_the_last_round) {
    assert_no_leak_from_round(0);
}

TEST(the_first_call_may_come_in_the_last_round) {
    assert_no_leak_from_round(PTHREAD_DESTRUCTOR_ITERATIONS);
}

static void *gifts[100];

static void make_gifts(void) {
    for (size_t i = 0; i < COUNT_OF(gifts); i++)
        gifts[i] = stamped_new(16 + 16 * i);
}

static void free_gifts(void *unused) {
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(gifts); i++)
        stamped_free(gifts[i]);
}

TEST(a_thread_that_only_frees_leaks_nothing) {
    assert_no_leak(free_gifts, make_gifts);
}

static void *end_without_allocating(void *unused) {
    sleep_milliseconds(2);
    return unused;
}

static void start_idle_detached_threads(void) {
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0 &&
            pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0 &&
            pthread_attr_setstacksize(&attributes, 8 * MIB) == 0);
    for (int i = 0; i < 16; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, &attributes, end_without_allocating, NULL) == 0);
    }
}

static void churn_small_blocks(void *seed) {
    churn((uintptr_t)seed, 100000, 64);
}

static void reuse_detached_stacks(void) {
    for (uintptr_t round = 0; round < 60; round++) {
        struct thread workers[3];
        start_idle_detached_threads();
        sleep_milliseconds(6);
        for (uintptr_t i = 0; i < COUNT_OF(workers); i++)
            thread_start(&workers[i], churn_small_blocks, (void *)(3 * round + i));
        start_idle_detached_threads();
        for (size_t i = 0; i < COUNT_OF(workers); i++)
            thread_join(&workers[i]);
    }
}

/* A detached thread trims glibc's cache of stacks, with `free`, after its key destructors. A key
 * that it sets then stays in its stack, and is destroyed by the next thread to have that. */
TEST(the_first_call_may_come_after_the_last_round) {
    assert_success(run_scene((struct launch){.scene = "reuse_detached_stacks"}));
}

static pthread_t first_thread;

static void outlive_the_first(void *unused) {
    (void)unused;
    REQUIRE(pthread_join(first_thread, NULL) == 0);
    free_gifts(NULL);
    malloc_trim(0);
    thread_run(trade_briefly, NULL);
    churn(2, 5000, MIB);
    puts("1");
}

static void end_the_first_thread(void) {
    static struct thread heir;
    prove_allocator();
    make_gifts();
    first_thread = pthread_self();
    thread_start(&heir, outlive_the_first, NULL);
    pthread_exit(NULL);
}

TEST(the_first_thread_may_end_first) {
    assert_int_equal(assert_success(run_scene((struct launch){.scene = "end_the_first_thread"})),
                     1);
}

static void exit_while_others_allocate(void) {
    static struct thread threads[4];
    prove_allocator();
    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], trade_until_finished, (void *)i);
    trade_briefly(NULL);
}

TEST(exit_is_safe_while_others_allocate) {
    for (int i = 0; i < 10; i++)
        assert_success(run_scene((struct launch){.scene = "exit_while_others_allocate"}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(reuse_detached_stacks), SCENE(end_the_first_thread),
                                   SCENE(exit_while_others_allocate)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fork_is_safe_while_others_allocate),
        shale_only_test(a_stopped_thread_blocks_no_other),
        cmocka_unit_test(thread_exit_leaks_nothing),
        cmocka_unit_test(destructors_may_allocate_through_the_last_round),
        cmocka_unit_test(the_first_call_may_come_in_the_last_round),
        cmocka_unit_test(the_first_call_may_come_after_the_last_round),
        cmocka_unit_test(a_thread_that_only_frees_leaks_nothing),
        cmocka_unit_test(the_first_thread_may_end_first),
        cmocka_unit_test(exit_is_safe_while_others_allocate),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
