/* The quarantine of large blocks, when the OS refuses and when blocks come fast. The linker passes
 * Shale's system calls and its clock through this file. Each test has a process of its own. */
#include "shale.h"
#include "test.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct {
    int fence_error;
    int lift_error;
    bool fences_half; /* Before it gives its error. */
    size_t refusals;
    size_t fenced_bytes;
    time_t seconds;
} os = {.seconds = 1};

long real_syscall(long number, ...) __asm__("__real_syscall");
long mock_syscall(long number, long a, long b, long c, long d, long e,
                  long f) __asm__("__wrap_syscall");
int mock_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");

long mock_syscall(long number, long a, long b, long c, long d, long e, long f) {
    const bool fence = number == SYS_mprotect && c == PROT_NONE;
    const int error = fence ? os.fence_error : number == SYS_mprotect ? os.lift_error : 0;
    if (error == 0) {
        os.fenced_bytes += fence ? (size_t)b : 0;
        return real_syscall(number, a, b, c, d, e, f);
    }
    if (fence && os.fences_half)
        REQUIRE(real_syscall(number, a, b / 2, c) == 0);
    os.refusals++;
    errno = error;
    return -1;
}

int mock_clock(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){.tv_sec = os.seconds};
    return 0;
}

static size_t live_bytes(void) {
    shale_statistics heap;
    shale_stats(&heap, sizeof heap);
    return heap.live_bytes;
}

/* Writes to every page, so that a fence that was left up would fault. */
static void churn(size_t size, size_t count) {
    for (size_t round = 0; round < count; round++) {
        volatile char *const block = shale_malloc(size);
        REQUIRE(block != NULL);
        for (size_t offset = 0; offset < size; offset += 4 * KIB)
            block[offset] = 1;
        shale_free((void *)block);
    }
}

/* Runs the action in a child, and returns the signal that ended it, or 0. */
static int signal_from(void (*action)(size_t, size_t), size_t size, size_t offset) {
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        action(size, offset);
        _Exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && (WIFSIGNALED(status) || status == 0));
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void write_after_free(size_t size, size_t offset) {
    volatile char *const block = shale_malloc(size);
    shale_free((void *)block);
    block[offset] = 0;
    shale_trim();
}

static void assert_ends_are_watched(size_t size) {
    const size_t offsets[] = {0, KIB - 1, size - KIB, size - 1};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(signal_from(write_after_free, size, offsets[i]), SIGABRT);
}

static void assert_nothing_is_lost(void) {
    shale_trim();
    assert_int_equal(live_bytes(), 0);
}

/* The first blocks of a size get mappings, whose fences need no lifting. Later ones are spans. */
static void begin_with_spans(void) {
    churn(4 * MIB, 1);
    shale_trim();
}

TEST(a_refused_lift_is_tried_again_by_a_trim) {
    begin_with_spans();
    os.lift_error = ENOMEM;
    churn(MIB, 100);
    shale_trim();
    assert_in_range(live_bytes(), MIB, 24 * MIB);
    os.lift_error = 0;
    assert_nothing_is_lost();
    assert_int_equal(signal_from(write_after_free, MIB, MIB / 2), SIGSEGV);
}

TEST(a_refused_lift_is_tried_again_by_later_frees) {
    begin_with_spans();
    os.lift_error = ENOMEM;
    churn(MIB, 100);
    os.lift_error = 0;
    churn(40 * KIB, 16);
    assert_true(os.refusals > 0);
    assert_in_range(live_bytes(), 0, MIB - 1);
}

TEST(a_sandbox_may_forbid_fences) {
    begin_with_spans();
    os.fence_error = os.lift_error = EPERM;
    churn(MIB, 100);
    assert_true(os.refusals > 0);
    assert_ends_are_watched(MIB);
    assert_nothing_is_lost();
}

TEST(half_a_fence_is_lifted_too) {
    begin_with_spans();
    os.fences_half = true;
    os.fence_error = os.lift_error = ENOMEM;
    churn(MIB, 100);
    os.lift_error = 0;
    churn(MIB, 100);
    assert_true(os.refusals > 0);
    assert_nothing_is_lost();
}

TEST(nothing_is_lost_at_a_limit_on_data) {
    static void *blocks[200];
    size_t count = 0;
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){100 * MIB, 100 * MIB}) == 0);
    for (size_t round = 0; round < 60; round++) {
        while ((blocks[count] = shale_malloc(MIB)) != NULL)
            REQUIRE(++count < COUNT_OF(blocks));
        assert_true(count > 50);
        for (size_t freed = 0; freed < 4; freed++)
            shale_free(blocks[--count]);
    }
    while (count > 0)
        shale_free(blocks[--count]);
    assert_nothing_is_lost();
}

TEST(the_quarantine_yields_to_an_arena) {
    assert_int_equal(shale_configure("SHALE_LIMIT", "24M"), 0);
    churn(14 * MIB, 1);
    shale_arena *const arena = shale_arena_create();
    assert_non_null(arena);
    assert_non_null(shale_arena_alloc(arena, 14 * MIB, 16));
}

/* The clock stands still, so the rate is spent once the advance is. */
static void assert_rate(size_t size, size_t advance, int signal_when_whole) {
    churn(size, advance / size / 2);
    assert_int_equal(signal_from(write_after_free, size, size / 2), signal_when_whole);
    churn(size, advance / size);
    assert_int_equal(signal_from(write_after_free, size, size / 2), 0);
    for (size_t extra = 0; extra <= 32; extra += 8)
        assert_ends_are_watched(size + extra);
    os.seconds++;
    assert_int_equal(signal_from(write_after_free, size, size / 2), signal_when_whole);
    assert_nothing_is_lost();
}

TEST(past_the_rate_of_filling_the_ends_are_watched) {
    assert_rate(100000, 128 * MIB, SIGABRT);
}

TEST(past_the_rate_of_fencing_the_ends_are_watched) {
    assert_rate(2 * MIB, GIB, SIGSEGV);
    assert_in_range(os.fenced_bytes, GIB - 32 * MIB, GIB + 32 * MIB);
}

static size_t page_faults(void) {
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_minflt;
}

static void churn_mixed(size_t rounds) {
    for (size_t round = 0; round < rounds; round++)
        churn(5 * MIB + round * 7 % 20 * MIB, 1);
}

TEST(buffers_that_churn_keep_their_pages) {
    churn_mixed(100);
    const size_t before = page_faults();
    churn_mixed(100);
    assert_in_range(page_faults() - before, 0, 100 * (15 * MIB / (4 * KIB)) / 20);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_lift_is_tried_again_by_a_trim),
        cmocka_unit_test(a_refused_lift_is_tried_again_by_later_frees),
        cmocka_unit_test(a_sandbox_may_forbid_fences),
        cmocka_unit_test(half_a_fence_is_lifted_too),
        cmocka_unit_test(nothing_is_lost_at_a_limit_on_data),
        cmocka_unit_test(the_quarantine_yields_to_an_arena),
        cmocka_unit_test(past_the_rate_of_filling_the_ends_are_watched),
        cmocka_unit_test(past_the_rate_of_fencing_the_ends_are_watched),
        cmocka_unit_test(buffers_that_churn_keep_their_pages),
    };
    REQUIRE(shale_good_size(100) == 100); /* Hardening is on. */
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    if (count > 1)
        return run_listed_tests(tests, COUNT_OF(tests), arguments[1]);
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const pid_t child = fork();
        if (child == 0)
            return run_one_test(&tests[i]);
        int status;
        REQUIRE(waitpid(child, &status, 0) == child);
        if (status != 0)
            fprintf(stderr, "FAILED %s\n", tests[i].name);
        failed |= status != 0;
    }
    return failed;
}
