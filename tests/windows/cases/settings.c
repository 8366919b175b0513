/* Settings and modes on Windows. CMakeLists.txt gives each test its environment. */
#include "support.h"

#include <signal.h>

TEST(the_heap_works) {
    churn(1, 3000, 256 * KIB);
}

TEST(a_limit_is_kept) {
    void *within = malloc(32 * MIB);
    assert_non_null(within);
    assert_null(malloc(32 * MIB));
    free(within);
    assert_non_null(within = malloc(40 * MIB));
    free(within);
}

/* The test passes on Shale's message, so the process ends here without a crash dialogue. */
static void end_quietly(int signal_number) {
    (void)signal_number;
    _Exit(3);
}

TEST(an_overflow_is_stopped) {
    (void)signal(SIGABRT, end_quietly);
    char *const block = _strdup("twenty bytes of text");
    block[opaque(21)] = 'x';
    free(block);
}

TEST(a_double_free_is_stopped) {
    (void)signal(SIGABRT, end_quietly);
    void *const block = malloc(100);
    free(opaque_pointer(block));
    churn(1, 3, 64);
    free(block);
}

static void churn_for_a_while(void *unused) {
    (void)unused;
    churn(1, 3000, 256 * KIB);
    Sleep(600);
}

/* A process lasts as long as any of its threads, and takes its exit status from the last. */
TEST(the_purger_ends_with_the_programs_threads) {
    static struct thread last;
    thread_start(&last, churn_for_a_while, NULL);
    ExitThread(0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heap_works),
        cmocka_unit_test(a_limit_is_kept),
        cmocka_unit_test(an_overflow_is_stopped),
        cmocka_unit_test(a_double_free_is_stopped),
        cmocka_unit_test(the_purger_ends_with_the_programs_threads),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
