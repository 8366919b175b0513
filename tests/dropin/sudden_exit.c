/* Reports and profiles from _exit: on a small signal stack, and when threads leave together. */
#include "dropin.h"

#include <pthread.h>
#include <stdatomic.h>

#define STATS "SHALE_STATS=1"

/* Returns the setting, for a file of this test's own. */
static const char *profile_setting(void) {
    static char setting[64];
    if (setting[0] == '\0') {
        char folder[] = "/tmp/shale-exit-XXXXXX";
        REQUIRE(mkdtemp(folder) != NULL);
        snprintf(setting, sizeof setting, "SHALE_PROFILE=%s/heap", folder);
    }
    return setting;
}

static bool take_whole_profile(void) {
    static char text[64 * KIB];
    char *const path = strchr(profile_setting(), '/');
    read_text(open(path, O_RDONLY), text, sizeof text);
    *strrchr(path, '/') = '\0';
    assert_success(RUN("rm", "-r", path));
    return strstr(text, "[stack]") != NULL || strstr(text, "libc.so") != NULL;
}

static void leave_on_signal(int number) {
    (void)number;
    _exit(0);
}

/* The stack is the traditional SIGSTKSZ, above pages that fault. */
static void leave_from_a_small_stack(void) {
    const size_t guard = 64 * KIB;
    const size_t size = 8 * KIB;
    char *const area = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(area != MAP_FAILED && mprotect(area + guard, size, PROT_READ | PROT_WRITE) == 0);
    const stack_t stack = {.ss_sp = area + guard, .ss_size = size};
    if (sigaltstack(&stack, NULL) != 0)
        skip_because("this processor needs a larger signal stack");
    const struct sigaction action = {.sa_handler = leave_on_signal, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
    stamped_new(8 * MIB);
    raise(SIGUSR1);
    abort();
}

TEST(a_report_fits_a_small_signal_stack) {
    const struct outcome outcome =
        run_scene((struct launch){.scene = "leave_from_a_small_stack", .environment = {STATS}});
    assert_int_equal(outcome.status, 0);
    assert_non_null(strstr(outcome.errors, "live"));
}

TEST(a_profile_fits_a_small_signal_stack) {
    const struct outcome outcome = run_scene(
        (struct launch){.scene = "leave_from_a_small_stack", .environment = {profile_setting()}});
    const bool whole = take_whole_profile();
    assert_success(outcome);
    assert_true(whole);
}

/* In the scenes below stderr is a full pipe, which holds the first thread in mid-report. */
enum { READING_END = 100, WRITING_END, PIPE_SIZE = 64 * KIB };
static char pipe_text[PIPE_SIZE];

static void report_to_the_pipe(void) {
    REQUIRE(dup2(WRITING_END, STDERR_FILENO) >= 0);
}

static struct outcome run_with_a_full_pipe(const char *scene) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) == PIPE_SIZE);
    REQUIRE(dup2(ends[0], READING_END) >= 0 && dup2(ends[1], WRITING_END) >= 0);
    REQUIRE(write(WRITING_END, pipe_text, PIPE_SIZE) == PIPE_SIZE);
    return run_scene((struct launch){.scene = scene,
                                     .environment = {"SHALE_STATS=json", profile_setting()},
                                     .prepare = report_to_the_pipe});
}

struct leaver {
    void (*leave)(int);
    _Atomic pid_t id;
};

static void *run_leaver(void *argument) {
    struct leaver *const leaver = argument;
    leaver->id = gettid();
    leaver->leave(0);
    return NULL;
}

static void leave_until_asleep(void (*leave)(int)) {
    struct leaver leaver = {.leave = leave};
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_leaver, &leaver) == 0);
    char text[256] = "";
    while (strstr(text, ") S ") == NULL) {
        sleep_milliseconds(1);
        snprintf(text, sizeof text, "/proc/self/task/%d/stat", leaver.id);
        read_text(open(text, O_RDONLY), text, sizeof text);
    }
}

static void leave_together(void (*first)(int), void (*second)(int)) {
    leave_until_asleep(first);
    leave_until_asleep(second);
    REQUIRE(read(READING_END, pipe_text, PIPE_SIZE) == PIPE_SIZE);
    pause();
}

static void both_sudden(void) {
    leave_together(_exit, _exit);
}

static void sudden_then_orderly(void) {
    leave_together(_exit, exit);
}

static void orderly_then_sudden(void) {
    leave_together(exit, _exit);
}

static void assert_one_report_and_a_profile(const char *scene) {
    const struct outcome outcome = run_with_a_full_pipe(scene);
    const bool whole = take_whole_profile();
    assert_success(outcome);
    assert_true(whole);
    assert_true(read(READING_END, pipe_text, PIPE_SIZE - 1) > 0);
    assert_non_null(strchr(pipe_text, '\n'));
    assert_string_equal(strchr(pipe_text, '\n'), "\n");
}

TEST(a_second_sudden_exit_waits_for_the_first) {
    assert_one_report_and_a_profile("both_sudden");
}

TEST(exit_does_not_repeat_a_sudden_exit) {
    assert_one_report_and_a_profile("sudden_then_orderly");
}

TEST(a_sudden_exit_waits_for_exit) {
    assert_one_report_and_a_profile("orderly_then_sudden");
}

static void leave_past_a_stuck_report(void) {
    leave_until_asleep(_exit);
    _exit(7);
}

TEST(a_stuck_report_does_not_hold_another_thread_for_ever) {
    const struct outcome outcome = run_with_a_full_pipe("leave_past_a_stuck_report");
    assert_false(take_whole_profile());
    assert_int_equal(outcome.status, 7);
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(leave_from_a_small_stack), SCENE(both_sudden),
                                   SCENE(sudden_then_orderly), SCENE(orderly_then_sudden),
                                   SCENE(leave_past_a_stuck_report)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        shale_only_test(a_report_fits_a_small_signal_stack),
        shale_only_test(a_profile_fits_a_small_signal_stack),
        shale_only_test(a_second_sudden_exit_waits_for_the_first),
        shale_only_test(exit_does_not_repeat_a_sudden_exit),
        shale_only_test(a_sudden_exit_waits_for_exit),
        shale_only_test(a_stuck_report_does_not_hold_another_thread_for_ever),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
