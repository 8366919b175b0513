/* Processes that confine themselves: locked memory, sandboxes, and namespaces beside the purger. */
#include "dropin.h"
#include "filter.h"

#include <errno.h>
#include <gnu/lib-names.h>
#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>

static void *allocate_a_little(void *unused) {
    for (int i = 0; i < 1000; i++)
        stamped_new(100);
    return unused;
}

static void lock_all_unprivileged(void) {
    prove_allocator();
    const struct rlimit limit = {8 * MIB, 8 * MIB};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || (getuid() == 0 && setuid(65534) != 0))
        skip_because("the limit on locked memory cannot be made 8 MiB");
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    allocate_a_little(NULL);
    pthread_t thread;
    pthread_attr_t small;
    REQUIRE(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 256 * KIB) == 0);
    REQUIRE(pthread_create(&thread, &small, allocate_a_little, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

TEST(mlockall_fits_the_usual_limit) {
    assert_success(run_scene((struct launch){.scene = "lock_all_unprivileged"}));
}

static void work_the_heap(void *unused) {
    (void)unused;
    churn(1, 3000, MIB);
    for (int i = 0; i < 4000; i++)
        stamped_new(2000);
    stamped_free(stamped_resize(stamped_new(40 * MIB), 70 * MIB));
    malloc_trim(0);
}

static void work_in_a_sandbox_for_glibc(void) {
    prove_allocator();
    const int calls[] = {
        SYS_mmap,  SYS_munmap, SYS_mremap,     SYS_mprotect,       SYS_madvise,
        SYS_brk,   SYS_openat, SYS_read,       SYS_close,          SYS_sched_getaffinity,
        SYS_clone, SYS_clone3, SYS_rseq,       SYS_rt_sigprocmask, SYS_set_robust_list,
        SYS_futex, SYS_exit,   SYS_exit_group, SYS_rt_sigaction,   SYS_write};
    filter_calls(calls, COUNT_OF(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    work_the_heap(NULL);
    struct thread threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], work_the_heap, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(&threads[i]);
}

TEST(a_sandbox_written_for_glibc_suffices) {
    assert_success(run_scene((struct launch){.scene = "work_in_a_sandbox_for_glibc"}));
}

#define PURGING "SHALE_BACKGROUND_PURGE=1"

TEST(a_user_namespace_can_be_entered_with_the_purger_set) {
    if (RUN("unshare", "-U", "true").status != 0)
        skip_because("user namespaces are not allowed");
    assert_success(RUN("env", PURGING, "unshare", "-U", "true"));
}

/* A hot loop earns a surplus, for which the thread starts. */
static void earn_a_surplus(void) {
    static void *blocks[400];
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = stamped_new(100000);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            stamped_free(blocks[i]);
    }
}

static void cycle_in_a_sandbox_without_threads(void) {
    const int calls[] = {SYS_clone, SYS_clone3};
    filter_calls(calls, COUNT_OF(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    earn_a_surplus();
}

TEST(the_purger_is_not_started_in_a_sandbox_that_the_program_entered) {
    assert_success(run_scene(
        (struct launch){.scene = "cycle_in_a_sandbox_without_threads", .environment = {PURGING}}));
}

enum { NOBODY = 65534 };

static void earn_a_purger_as_root(void) {
    if (getuid() != 0)
        skip_because("only root has privileges to drop");
    earn_a_surplus();
    REQUIRE(thread_count() == 2);
}

/* This changes the calling thread alone. */
static void set_capabilities(bool effective) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2];
    REQUIRE(syscall(SYS_capget, &header, sets) == 0);
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        sets[i].effective = effective ? sets[i].permitted : 0;
    REQUIRE(syscall(SYS_capset, &header, sets) == 0);
}

/* glibc makes each call on every thread, and aborts if their results differ. */
static void drop_privileges_as_setpriv_does(void) {
    earn_a_purger_as_root();
    REQUIRE(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
    set_capabilities(true);
    REQUIRE(setresgid(NOBODY, NOBODY, NOBODY) == 0 && setgroups(0, NULL) == 0);
    while (thread_count() > 1)
        sleep_milliseconds(50);
    REQUIRE(number_after("/proc/self/status", "\nRssAnon:") < 16 * KIB);
}

TEST(a_daemon_drops_its_privileges_beside_the_purger) {
    assert_success(run_scene(
        (struct launch){.scene = "drop_privileges_as_setpriv_does", .environment = {PURGING}}));
}

static int change_identity(int way) {
    switch (way) {
    case 0:
        return setuid(NOBODY);
    case 1:
        return seteuid(NOBODY);
    case 2:
        return setreuid(NOBODY, NOBODY);
    case 3:
        return setresuid(NOBODY, NOBODY, NOBODY);
    case 4:
        return setgid(NOBODY);
    case 5:
        return setegid(NOBODY);
    case 6:
        return setregid(NOBODY, NOBODY);
    case 7:
        return setresgid(NOBODY, NOBODY, NOBODY);
    case 8:
        return setgroups(0, NULL);
    default:
        return initgroups("nobody", NOBODY);
    }
}

static void be_refused_each_change(void) {
    for (int way = 0; way < 10; way++) {
        earn_a_purger_as_root();
        set_capabilities(false);
        REQUIRE(change_identity(way) == -1 && errno == EPERM);
        set_capabilities(true);
        REQUIRE(setgid(0) == 0);
    }
}

TEST(the_purger_is_refused_what_the_program_is) {
    assert_success(
        run_scene((struct launch){.scene = "be_refused_each_change", .environment = {PURGING}}));
}

static void switch_off_and_drop_privileges(void) {
    int (*configure)(const char *, const char *) = find(RTLD_DEFAULT, "shale_configure");
    void *libc = open_library(LIBC_SO, RTLD_NOW);
    earn_a_purger_as_root();
    REQUIRE(configure("SHALE_BACKGROUND_PURGE", "0") == 0);
    set_capabilities(false);
    REQUIRE(FUNCTION(libc, setuid)(NOBODY) == -1);
}

TEST(the_purger_has_ended_once_it_is_switched_off) {
    assert_success(run_scene(
        (struct launch){.scene = "switch_off_and_drop_privileges", .environment = {PURGING}}));
}

TEST(shale_run_has_a_flag_for_the_purger) {
    assert_success(RUN(SHALE_COMMAND, "run", "--background-purge", "--", "sh", "-c",
                       "test \"$SHALE_BACKGROUND_PURGE\" = 1"));
}

static void *touch_thread_local(void *plugin) {
    size_t size;
    char *bytes = FUNCTION(plugin, plugin_thread_local)(&size);
    return memset(bytes, 1, size);
}

/* A stack too large for libc's cache is released under the lock that pthread_create takes, and the
 * thread's thread-locals are freed with it. Here that is the free that leaves a surplus. */
static void free_under_the_lock_of_libc(void) {
    void *plugin = open_library(LIBRARY("plugin"), RTLD_NOW);
    pthread_attr_t large;
    REQUIRE(pthread_attr_init(&large) == 0 && pthread_attr_setstacksize(&large, 64 * MIB) == 0);
    alarm(60);
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, &large, touch_thread_local, plugin) == 0);
        REQUIRE(pthread_join(thread, NULL) == 0);
    }
}

TEST(the_purger_is_not_started_under_the_lock_of_libc) {
    assert_success(run_scene(
        (struct launch){.scene = "free_under_the_lock_of_libc", .environment = {PURGING}}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(lock_all_unprivileged),
                                   SCENE(work_in_a_sandbox_for_glibc),
                                   SCENE(cycle_in_a_sandbox_without_threads),
                                   SCENE(drop_privileges_as_setpriv_does),
                                   SCENE(be_refused_each_change),
                                   SCENE(switch_off_and_drop_privileges),
                                   SCENE(free_under_the_lock_of_libc)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlockall_fits_the_usual_limit),
        cmocka_unit_test(a_sandbox_written_for_glibc_suffices),
        shale_only_test(a_user_namespace_can_be_entered_with_the_purger_set),
        shale_only_test(the_purger_is_not_started_in_a_sandbox_that_the_program_entered),
        shale_only_test(a_daemon_drops_its_privileges_beside_the_purger),
        shale_only_test(the_purger_is_refused_what_the_program_is),
        shale_only_test(the_purger_has_ended_once_it_is_switched_off),
        shale_only_test(shale_run_has_a_flag_for_the_purger),
        shale_only_test(the_purger_is_not_started_under_the_lock_of_libc),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
