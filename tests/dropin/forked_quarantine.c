/* A thread that a fork cuts off in the middle of a free does not weaken the child's quarantine. */
#include "dropin.h"
#include "filter.h"

#include <semaphore.h>
#include <stdatomic.h>

static sem_t stopped;
static sem_t resumed;
static atomic_bool finished;
static struct dl_find_object shale;

static void stop_here(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    (void)context;
    REQUIRE(sem_post(&stopped) == 0 && sem_wait(&resumed) == 0);
}

/* Not in the kernel's code for the clock, which starts over whenever it has been slow. */
static void stop_if_in_shale(int number, siginfo_t *info, void *context) {
    if (info->si_addr >= shale.dlfo_map_start && info->si_addr < shale.dlfo_map_end)
        stop_here(number, info, context);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    REQUIRE(sem_init(&stopped, 0, 0) == 0 && sem_init(&resumed, 0, 0) == 0);
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

/* While it is on, the thread gets SIGTRAP after each instruction. */
static __attribute__((noinline)) void toggle_stepping(void) {
#ifdef __x86_64__
    __asm__ volatile("pushfq\n\txorq $0x100, (%%rsp)\n\tpopfq" ::: "memory", "cc");
#else
    skip_because("this processor cannot step itself");
#endif
}

/* The block takes nearly all the room that the quarantine has. */
static void free_step_by_step(void *unused) {
    (void)unused;
    void *block = malloc(64 * MIB - 64 * KIB);
    toggle_stepping();
    free(block);
    toggle_stepping();
    atomic_store(&finished, true);
    REQUIRE(sem_post(&stopped) == 0);
}

static bool freed_blocks_wait(void) {
    void *blocks[] = {malloc(100 * KIB), malloc(100 * KIB)};
    const uintptr_t first = (uintptr_t)blocks[0];
    free(blocks[0]);
    free(blocks[1]);
    for (int i = 0; i < 4; i++)
        if ((uintptr_t)malloc(100 * KIB) == first)
            return false;
    return true;
}

static void fork_at_each_instruction(void) {
    REQUIRE(_dl_find_object(find(RTLD_DEFAULT, "shale_version"), &shale) == 0);
    handle(SIGTRAP, stop_if_in_shale);
    struct thread victim;
    thread_start(&victim, free_step_by_step, NULL);
    size_t steps = 0;
    for (; sem_wait(&stopped) == 0 && !atomic_load(&finished); steps++) {
        const pid_t child = fork_plainly();
        if (child == 0)
            _exit(!freed_blocks_wait());
        REQUIRE(wait_for(child) == 0);
        REQUIRE(sem_post(&resumed) == 0);
    }
    REQUIRE(steps > 100);
}

TEST(the_child_has_all_the_room) {
    assert_success(run_scene((struct launch){.scene = "fork_at_each_instruction"}));
}

static void stop_at_the_fence(void *unused) {
    (void)unused;
    void *block = malloc(MIB);
    const int call = SYS_mprotect;
    filter_calls(&call, 1, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
    free(block);
    atomic_store(&finished, true);
    REQUIRE(sem_post(&stopped) == 0);
}

static void read_a_freed_block(const void *unused) {
    (void)unused;
    volatile char *block = malloc(MIB);
    free((void *)block);
    (void)block[MIB / 2]; /* NOLINT(clang-analyzer-unix.Malloc) */
}

/* Threads stop in the call that raises a fence, until one finds that there are no more to be had.
 */
static void fork_with_every_fence_taken(void) {
    static struct thread threads[100];
    handle(SIGSYS, stop_here);
    for (size_t i = 0; !atomic_load(&finished); i++) {
        REQUIRE(i < COUNT_OF(threads));
        thread_start(&threads[i], stop_at_the_fence, NULL);
        REQUIRE(sem_wait(&stopped) == 0);
    }
    REQUIRE(run_forked(read_a_freed_block, NULL).status == 128 + SIGSEGV);
}

TEST(the_child_has_all_the_fences) {
    assert_success(run_scene((struct launch){.scene = "fork_with_every_fence_taken"}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(fork_at_each_instruction),
                                   SCENE(fork_with_every_fence_taken)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        shale_only_test(the_child_has_all_the_room),
        shale_only_test(the_child_has_all_the_fences),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
