/* ExitProcess kills the other threads at any instruction, and then runs code that allocates. The
 * exit status is 0 only if that code ran to its end. */
#include "neighbour.h"
#include "support.h"

static atomic_int rounds;

static void churn_for_ever(void *seed) {
    for (;;) {
        churn((uintptr_t)seed, 200, 256 * KIB);
        atomic_fetch_add(&rounds, 1);
    }
}

static void allocate_among_the_dead(void) {
    prove_allocator();
    churn(1, 3000, MIB);
    (void)shale_trim();
    churn(2, 3000, MIB);
    TerminateProcess(GetCurrentProcess(), 0);
}

int main(void) {
    static struct thread threads[6];
    prove_allocator();
    neighbour()->when_the_process_ends = allocate_among_the_dead;
    for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], churn_for_ever, (void *)i);
    while (atomic_load(&rounds) < 100)
        Sleep(1);
    ExitProcess(1);
}
