/* Settings and modes on Windows. CMakeLists.txt gives each test its environment. */
#include "support.h"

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
        cmocka_unit_test(the_purger_ends_with_the_programs_threads),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
