/* The ways in which a thread can run and end on Windows. Each test needs a process of its own. */
#include "support.h"

static void churn_briefly(void *seed) {
    prove_allocator();
    churn((uintptr_t)seed, 300, 8 * KIB);
}

static void assert_threads_leave_nothing(void (*body)(void *)) {
    size_t before = 0;
    for (uintptr_t i = 0; i < 1100; i++) {
        if (i == 100) {
            (void)shale_trim();
            before = usage().committed;
        }
        thread_run(body, (void *)i);
    }
    (void)shale_trim();
    const size_t after = usage().committed;
    printf("commit went from %zu to %zu KiB\n", before / KIB, after / KIB);
    assert_true(after <= before + MIB);
}

TEST(short_threads_leave_nothing) {
    assert_threads_leave_nothing(churn_briefly);
}

static atomic_int late_calls;
static atomic_bool calling_late;

static void NTAPI call_late(void *module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason == DLL_THREAD_DETACH && atomic_load(&calling_late))
        churn_briefly((void *)(uintptr_t)atomic_fetch_add(&late_calls, 1));
}

/* Sorts after Shale's callback, in .CRT$XLY. */
#ifdef _MSC_VER
#pragma section(".CRT$XLYZ", read)
#pragma comment(linker, "/include:late_callback")
__declspec(allocate(".CRT$XLYZ"))
#else
__attribute__((used, section(".CRT$XLYZ")))
#endif
const PIMAGE_TLS_CALLBACK late_callback = call_late;

static void churn_or_not(void *seed) {
    if ((uintptr_t)seed % 2 == 0)
        churn_briefly(seed);
}

TEST(calls_after_the_exit_hook_leave_nothing) {
    atomic_store(&calling_late, true);
    assert_threads_leave_nothing(churn_or_not);
    assert_true(atomic_load(&late_calls) >= 1100);
}

static void *home_fibre;
static void *travelling_fibre;

/* Holds blocks across each switch, and comes back on a new thread every time. */
static void WINAPI travel(void *unused) {
    (void)unused;
    for (uint64_t seed = 0;; seed++) {
        void *held = stamped_new(100);
        churn(seed, 300, 8 * KIB);
        SwitchToFiber(home_fibre);
        stamped_free(held);
    }
}

static void WINAPI visit(void *seed) {
    churn_briefly(seed);
    SwitchToFiber(home_fibre);
}

static void host_fibres(void *seed) {
    REQUIRE((home_fibre = ConvertThreadToFiber(NULL)) != NULL);
    void *visitor = CreateFiber(0, visit, seed);
    REQUIRE(visitor != NULL);
    SwitchToFiber(visitor);
    DeleteFiber(visitor);
    SwitchToFiber(travelling_fibre);
    churn_briefly(seed);
    REQUIRE(ConvertFiberToThread());
}

TEST(fibres_end_and_move_between_threads) {
    assert_non_null(travelling_fibre = CreateFiber(0, travel, NULL));
    assert_threads_leave_nothing(host_fibres);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_threads_leave_nothing),
        cmocka_unit_test(calls_after_the_exit_hook_leave_nothing),
        cmocka_unit_test(fibres_end_and_move_between_threads),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
