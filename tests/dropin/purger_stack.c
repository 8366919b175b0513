/* The purger's thread owes nothing to libc's default attributes, and has room for thread-locals. */
#include "dropin.h"

#include <link.h>
#include <pthread.h>

static _Thread_local volatile char more_than_a_usual_stack[9 * MIB];

/* The purger is not started from in here, so the surplus waits for a later free. */
static int leave_a_surplus(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module;
    (void)size;
    (void)unused;
    earn_a_surplus();
    return 1;
}

/* libc frees the old default's affinity under the lock that guards the default. */
static void replace_the_default_attributes(void) {
    /* The hang has every other signal blocked. */
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec limit = {.it_value = {.tv_sec = 60}};
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &death, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &limit, NULL) == 0);

    static cpu_set_t processors[2048];
    pthread_attr_t bound;
    pthread_attr_t plain;
    more_than_a_usual_stack[0] = 1;
    REQUIRE(sched_getaffinity(0, sizeof processors[0], processors) == 0);
    REQUIRE(pthread_attr_init(&bound) == 0 && pthread_attr_init(&plain) == 0);
    REQUIRE(pthread_attr_setaffinity_np(&bound, sizeof processors, processors) == 0);
    REQUIRE(pthread_setattr_default_np(&bound) == 0);
    dl_iterate_phdr(leave_a_surplus, NULL);
    REQUIRE(thread_count() == 1);
    REQUIRE(pthread_setattr_default_np(&plain) == 0);
    REQUIRE(thread_count() == 2);
}

TEST(the_purger_starts_under_the_lock_of_the_default_attributes) {
    assert_success(
        run_scene((struct launch){.scene = "replace_the_default_attributes",
                                  .environment = {"SHALE_BACKGROUND_PURGE=1", "SHALE_HARDEN=1"}}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(replace_the_default_attributes)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        shale_only_test(the_purger_starts_under_the_lock_of_the_default_attributes),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
