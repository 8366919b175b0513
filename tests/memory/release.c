/* When memory goes back: retention, huge pages, the background purger and malloc_trim. */
#include "heap.h"
#include "threads_portable.h"

#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/prctl.h>

static void print_retained(void) {
    prove_allocator();
    const size_t before = resident_bytes();
    for (int round = 0; round < 4; round++)
        free_heap(fill_heap(64 * MIB, 4000));
    printf("%zu", (resident_bytes() - before) / MIB);
}

TEST(free_keeps_to_the_retention_bound) {
    assert_in_range(measure("print_retained", "SHALE_RETAIN=0"), 0, 3);
    assert_in_range(measure("print_retained", "SHALE_RETAIN=24M"), 8, 27);
    assert_in_range(measure("print_retained", "SHALE_RETAIN=1G"), 62, 72);
}

TEST(lowering_the_bound_through_the_api_takes_effect) {
    assert_int_equal(shale_configure("SHALE_RETAIN", "1G"), 0);
    free_heap(fill_heap(64 * MIB, 4000));
    assert_true(resident_bytes() >= 62 * MIB);
    assert_int_equal(shale_configure("SHALE_RETAIN", "0"), 0);
    free_heap(fill_heap(4 * MIB, 4000));
    assert_in_range(resident_bytes(), 0, 4 * MIB);
}

/* As a percentage of the pages touched. */
static void print_refaults(void) {
    REQUIRE(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    const size_t sizes[] = {4000, 200 * KIB, 12 * MIB};
    size_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int round = 0; round < 14; round++) {
            const size_t before = page_faults();
            free_heap(fill_heap(48 * MIB, sizes[i]));
            faults += round < 4 ? 0 : page_faults() - before;
        }
    }
    printf("%zu", faults * 100 / (30 * (48 * MIB / page_size())));
}

TEST(cycling_through_memory_does_not_fault_it_in_again) {
    assert_in_range(measure("print_refaults", "SHALE_RETAIN=auto"), 0, 10);
    assert_in_range(measure("print_refaults", "SHALE_RETAIN=0"), 80, 120);
}

static void print_huge_in_dense_heap(void) {
    prove_allocator();
    fill_heap(96 * MIB, 1000);
    printf("%zu", huge_page_bytes() / MIB);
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

static void print_huge_in_small_heap(void) {
    prove_allocator();
    fill_heap(MIB, 1000);
    printf("%zu", huge_page_bytes() / MIB);
}

static void require_huge_pages(void) {
    char *probe = mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(probe != MAP_FAILED);
    madvise(probe, 64 * MIB, MADV_HUGEPAGE);
    memset(probe, 1, 64 * MIB);
    if (page_size() != 4 * KIB || huge_page_bytes() < 60 * MIB)
        skip_because("this machine has no 2 MiB transparent huge pages to give");
    munmap(probe, 64 * MIB);
}

TEST(huge_pages_follow_the_setting) {
    require_huge_pages();
    assert_in_range(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=auto"), 32, 104);
    assert_in_range(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=Always"), 32, 104);
    assert_int_equal(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=NEVER"), 0);
    assert_int_equal(measure("print_huge_in_small_heap", "SHALE_HUGE_PAGES=auto"), 0);
    assert_int_equal(shale_configure("SHALE_HUGE_PAGES", "never"), 0);
    fill_heap(32 * MIB, 1000);
    assert_int_equal(huge_page_bytes(), 0);
}

/* Whether even a kernel set to "always" would keep huge pages away from this address. */
static bool refuses_huge_pages(const void *address) {
    static char text[256 * KIB];
    read_text(open("/proc/self/smaps", O_RDONLY), text, sizeof text);
    bool inside = false;
    for (char *line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        char *end;
        const uintptr_t start = strtoul(line, &end, 16);
        if (*end == '-')
            inside = start <= (uintptr_t)address && (uintptr_t)address < strtoul(end + 1, NULL, 16);
        else if (inside && strncmp(line, "VmFlags:", 8) == 0)
            return strstr(line, " nh") != NULL;
    }
    return false;
}

TEST(sparse_and_purged_memory_refuses_huge_pages) {
    require_huge_pages();
    for (size_t size = 16; size <= 256 * MIB; size *= 16)
        assert_true(refuses_huge_pages(calloc(1, size)));
    void *survivors[32];
    void *heaps[COUNT_OF(survivors)];
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        heaps[i] = fill_heap(2 * MIB, 1000);
        survivors[i] = stamped_new(1000);
    }
    for (size_t i = 0; i < COUNT_OF(survivors); i++)
        free_heap(heaps[i]);
    malloc_trim(0);
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        assert_true(refuses_huge_pages(survivors[i]));
        stamped_free(survivors[i]);
    }
}

static void await_resident_below(size_t bytes) {
    while (resident_bytes() > bytes) /* The scene's alarm ends a wait in vain. */
        sleep_milliseconds(50);
}

/* Cycling raises the retention bound, so that free alone would keep this memory. */
static void print_resident_after_cycling(void) {
    prove_allocator();
    for (int round = 0; round < 6; round++)
        free_heap(fill_heap(48 * MIB, 4000));
    printf("%zu", resident_bytes() / MIB);
}

/* An idle heap keeps 4 MiB of free memory. */
static void go_idle(void) {
    print_resident_after_cycling();
    alarm(60);
    await_resident_below(6 * MIB);
}

TEST(the_purger_empties_an_idle_process) {
    assert_in_range(measure("print_resident_after_cycling", NULL), 32, 60);
    measure("go_idle", "SHALE_BACKGROUND_PURGE=1");
}

static void switch_the_purger(void) {
    for (int i = 0; i < 3; i++)
        REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "on") == 0 && thread_count() == 2);
    go_idle();
    REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "off") == 0);
    while (thread_count() > 1)
        sleep_milliseconds(50);
    REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "on") == 0 && thread_count() == 2);
}

TEST(the_api_starts_and_stops_one_purger) {
    measure("switch_the_purger", NULL);
}

static void fork_beside_the_purger(void) {
    for (uint64_t i = 0; i <= 30; i++) {
        free_heap(fill_heap(8 * MIB, 4000));
        sleep_milliseconds(30);
        const pid_t child = fork_plainly();
        if (child == 0) {
            churn(i, 1000, MIB);
            if (i == 30) { /* As a daemon would. */
                REQUIRE(thread_count() == 2);
                go_idle();
            }
            exit(0);
        }
        REQUIRE(wait_for(child) == 0);
    }
}

TEST(the_purger_is_safe_across_fork) {
    measure("fork_beside_the_purger", "SHALE_BACKGROUND_PURGE=1");
}

static void linger(void *unused) {
    (void)unused;
    sleep_milliseconds(700);
    churn(1, 1000, 4 * KIB);
    printf("1"); /* Seen only if the process ends through exit. */
}

static void leave_by_pthread_exit(void) {
    static struct thread last;
    REQUIRE(thread_count() == 2);
    alarm(60);
    thread_start(&last, linger, NULL);
    pthread_exit(NULL);
}

TEST(the_purger_keeps_no_process_alive) {
    assert_int_equal(measure("leave_by_pthread_exit", "SHALE_BACKGROUND_PURGE=1"), 1);
}

static void wait_for_a_signal(void) {
    REQUIRE(thread_count() == 2);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGTERM);
    sleep_milliseconds(400);
    REQUIRE(sigwaitinfo(&wanted, NULL) == SIGTERM);
}

TEST(the_purger_takes_no_signals) {
    measure("wait_for_a_signal", "SHALE_BACKGROUND_PURGE=1");
}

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

/* A thread hears of a trim when it leaves the fast paths, as a large block always makes it do. */
static void stay_active(void *lap) {
    fill_cache(NULL);
    while (!atomic_load(&finished)) {
        free_heap(fill_heap(8 * KIB, 16));
        free_heap(fill_heap(1, 40 * KIB));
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
    const struct scene scenes[] = {SCENE(print_retained),
                                   SCENE(print_refaults),
                                   SCENE(print_purges_per_mebibyte),
                                   SCENE(print_huge_in_dense_heap),
                                   SCENE(print_huge_in_small_heap),
                                   SCENE(print_resident_after_cycling),
                                   SCENE(go_idle),
                                   SCENE(switch_the_purger),
                                   SCENE(fork_beside_the_purger),
                                   SCENE(leave_by_pthread_exit),
                                   SCENE(wait_for_a_signal)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(free_keeps_to_the_retention_bound),
        cmocka_unit_test(lowering_the_bound_through_the_api_takes_effect),
        cmocka_unit_test(cycling_through_memory_does_not_fault_it_in_again),
        cmocka_unit_test(a_small_bound_does_not_purge_a_huge_page_for_every_slab),
        cmocka_unit_test(huge_pages_follow_the_setting),
        cmocka_unit_test(sparse_and_purged_memory_refuses_huge_pages),
        cmocka_unit_test(the_purger_empties_an_idle_process),
        cmocka_unit_test(the_api_starts_and_stops_one_purger),
        cmocka_unit_test(the_purger_is_safe_across_fork),
        cmocka_unit_test(the_purger_keeps_no_process_alive),
        cmocka_unit_test(the_purger_takes_no_signals),
        cmocka_unit_test(trim_reaches_the_caches_of_ended_threads),
        cmocka_unit_test(trim_reaches_those_that_missed_their_exit_hook),
        cmocka_unit_test(trim_reaches_the_caches_of_active_threads),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
