/* Thread exit, thread identity and the background thread, on POSIX threads. */
#include "os/linux/system_call.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* The key plus one, or 0 before it exists. Release and acquire publish libc's record of it. */
static _Atomic uintptr_t exit_key;

void os_thread_on_exit(void (*hook)(void *), void *argument) {
    const int saved = errno;
    uintptr_t known = atomic_load_explicit(&exit_key, memory_order_acquire);
    pthread_key_t key;
    if (known == 0 && pthread_key_create(&key, hook) == 0) {
        if (atomic_compare_exchange_strong_explicit(&exit_key, &known, (uintptr_t)key + 1,
                                                    memory_order_acq_rel, memory_order_acquire))
            known = (uintptr_t)key + 1;
        else
            pthread_key_delete(key);
    }
    if (known != 0)
        pthread_setspecific((pthread_key_t)(known - 1), argument);
    errno = saved;
}

/* An identity is a count of forks, a process id and a thread id; ids have at most 22 bits. The
 * process id tells a child from its parent even when fork handlers were bypassed. The count does so
 * when the id is the same, as it can be in a new namespace. */
#define ID_BITS 22
#define ID_MASK ((UINT64_C(1) << ID_BITS) - 1)

static _Atomic uint32_t fork_count;

static void count_fork(void) {
    atomic_fetch_add_explicit(&fork_count, 1, memory_order_relaxed);
}

__attribute__((constructor(101))) static void watch_forks(void) {
    os_on_fork_child(count_fork);
}

static uint64_t process_identity(void) {
    const uint64_t forks = atomic_load_explicit(&fork_count, memory_order_relaxed);
    const uint64_t process = (uint64_t)linux_call(SYS_getpid, 0, 0, 0, 0, 0);
    return (forks << ID_BITS | (process & ID_MASK)) << ID_BITS;
}

uint64_t os_thread_identity(void) {
    return process_identity() | ((uint64_t)linux_call(SYS_gettid, 0, 0, 0, 0, 0) & ID_MASK);
}

bool os_thread_is_of_this_process(uint64_t identity) {
    return (identity & ~ID_MASK) == process_identity();
}

bool os_thread_has_ended(uint64_t identity) {
    return os_thread_is_of_this_process(identity) &&
           linux_call(SYS_tgkill, identity >> ID_BITS & ID_MASK, identity & ID_MASK, 0, 0, 0) ==
               -ESRCH;
}

unsigned os_current_cpu(void) {
    const int saved = errno;
    const int cpu = sched_getcpu();
    errno = saved;
    return cpu < 0 ? 0 : (unsigned)cpu;
}

unsigned os_cpu_count(void) {
    uint64_t mask[64] = {0};
    linux_call(SYS_sched_getaffinity, 0, sizeof mask, (uintptr_t)mask, 0, 0);
    unsigned count = 0;
    for (size_t word = 0; word < sizeof mask / sizeof mask[0]; word++)
        count += count_bits(mask[word]);
    return count == 0 ? 1 : count;
}

static _Atomic(bool (*)(void)) step_to_run;

static void *run_background(void *unused) {
    bool (*const step)(void) = atomic_load_explicit(&step_to_run, memory_order_relaxed);
    const struct timespec pause = {.tv_nsec = OS_BACKGROUND_MILLISECONDS * 1000000L};
    do
        nanosleep(&pause, NULL);
    while (step());
    return unused;
}

bool os_background_start(bool (*step)(void)) {
    const int saved = errno;
    sigset_t all;
    sigset_t old;
    pthread_t thread;
    atomic_store_explicit(&step_to_run, step, memory_order_relaxed);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    const bool started = pthread_create(&thread, NULL, run_background, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (started)
        pthread_detach(thread);
    errno = saved;
    return started;
}
