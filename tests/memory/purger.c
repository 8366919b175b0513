/* The background purger. */
#include "heap.h"
#include "threads_portable.h"

static void await_held_below(size_t bytes) {
    while (held() > bytes) /* The scene's alarm ends a wait in vain. */
        sleep_milliseconds(50);
}

/* Cycling raises the retention bound, so that free alone would keep this memory. */
static void print_held_after_cycling(void) {
    prove_allocator();
    earn_credit(48 * MIB);
    printf("%zu", held() / MIB);
}

/* An idle heap keeps a few MiB of free memory. */
static void go_idle(void) {
    print_held_after_cycling();
    alarm(60);
    await_held_below(6 * MIB);
}

TEST(the_purger_empties_an_idle_process) {
    assert_in_range(measure("print_held_after_cycling", NULL), 32, 60);
    measure("go_idle", "SHALE_BACKGROUND_PURGE=1");
}

static void await_one_thread(void) {
    alarm(60);
    while (thread_count() > 1)
        sleep_milliseconds(50);
}

static void earn_a_purger(void) {
    earn_credit(48 * MIB);
    REQUIRE(thread_count() == 2);
}

/* A process with a second thread cannot enter a user namespace, for one thing. */
static void come_and_go(void) {
    for (int i = 0; i < 2; i++) {
        churn(1, 1000, 4 * KIB);
        REQUIRE(thread_count() == 1);
        earn_a_purger();
        await_one_thread();
        REQUIRE(resident_bytes() < 8 * MIB);
    }
}

TEST(the_purger_runs_only_while_there_is_memory_to_give_back) {
    measure("come_and_go", "SHALE_BACKGROUND_PURGE=1");
}

static void switch_the_purger(void) {
    REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "on") == 0 && thread_count() == 1);
    earn_a_purger();
    REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "off") == 0);
    await_one_thread();
    earn_credit(48 * MIB);
    REQUIRE(thread_count() == 1);
    for (int i = 0; i < 3; i++)
        REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "on") == 0 && thread_count() == 2);
    await_held_below(6 * MIB);
}

TEST(the_api_starts_and_stops_one_purger) {
    measure("switch_the_purger", NULL);
}

static void fork_beside_the_purger(void) {
    for (uint64_t i = 0; i <= 4; i++) {
        earn_a_purger();
        const pid_t child = fork_plainly();
        if (child == 0) {
            /* As a daemon would. The kernel splits no huge page that the parent shares. */
            for (alarm(60); i == 4 && resident_bytes() > 16 * MIB;)
                sleep_milliseconds(50);
            churn(i, 1000, MIB);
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
    earn_a_purger();
    alarm(60);
    thread_start(&last, linger, NULL);
    pthread_exit(NULL);
}

TEST(the_purger_keeps_no_process_alive) {
    assert_int_equal(measure("leave_by_pthread_exit", "SHALE_BACKGROUND_PURGE=1"), 1);
}

static void wait_for_a_signal(void) {
    earn_a_purger();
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

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_held_after_cycling),
                                   SCENE(go_idle),
                                   SCENE(switch_the_purger),
                                   SCENE(fork_beside_the_purger),
                                   SCENE(leave_by_pthread_exit),
                                   SCENE(wait_for_a_signal),
                                   SCENE(come_and_go)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_purger_empties_an_idle_process),
        cmocka_unit_test(the_purger_runs_only_while_there_is_memory_to_give_back),
        cmocka_unit_test(the_api_starts_and_stops_one_purger),
        cmocka_unit_test(the_purger_is_safe_across_fork),
        cmocka_unit_test(the_purger_keeps_no_process_alive),
        cmocka_unit_test(the_purger_takes_no_signals),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
