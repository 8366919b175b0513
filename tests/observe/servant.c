/* Carries out one order for each line of its input, and answers with its id. Between orders it
 * makes no call, unless it has been told to keep busy. */
#include "test.h"

#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <shale.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void call(void) {
    free(malloc(64));
}

/* A thread that has been this busy seldom looks at the clock. */
static void spin(void) {
    for (size_t i = 0; i < 1000000; i++)
        call();
}

static void *blocks[64 * KIB];

static void fill(void) {
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        REQUIRE((blocks[i] = malloc(KIB)) != NULL);
        memset(blocks[i], 1, KIB);
    }
}

static void empty(void) {
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* Leaves a surplus, which a heap earns by needing it again and again. */
static void loop(void) {
    for (int round = 0; round < 12; round++) {
        fill();
        empty();
    }
}

static int loop_in_walk(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    loop();
    return 1;
}

static void loop_under_a_lock(void) {
    dl_iterate_phdr(loop_in_walk, NULL);
}

static void *churn(void *unused) {
    for (size_t round = 0;; round++) {
        const size_t size = (size_t)16 << round % 14;
        unsigned char *const block = malloc(size);
        REQUIRE(block != NULL);
        memset(block, (int)round, size);
        usleep(500);
        REQUIRE(block[0] == (unsigned char)round && memcmp(block, block + 1, size - 1) == 0);
        free(block);
    }
    return unused;
}

static void keep_busy(void) {
    pthread_t thread;
    for (int count = 0; count < 3; count++)
        REQUIRE(pthread_create(&thread, NULL, churn, NULL) == 0);
}

static bool is_limited(void) {
    void *const block = malloc(200 * MIB);
    free(block);
    return block == NULL;
}

static void be_refused(void) {
    REQUIRE(is_limited());
}

static void fork_unlimited_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        spin();
        _exit(is_limited());
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* This handler of a fork runs in the child before Shale's own does. */
static void register_early_handler(void) {
    pthread_atfork(NULL, NULL, spin);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(void) = register_early_handler;

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* The manual's list, and what this program needs to take orders. */
static void enter_sandbox(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(mremap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(clock_gettime),
        ALLOW(getcpu),
        ALLOW(read),
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog program = {COUNT_OF(rules), rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static const struct {
    const char *line;
    void (*obey)(void);
} orders[] = {{"call\n", call},
              {"spin\n", spin},
              {"fill\n", fill},
              {"empty\n", empty},
              {"loop\n", loop},
              {"locked\n", loop_under_a_lock},
              {"busy\n", keep_busy},
              {"refuse\n", be_refused},
              {"fork\n", fork_unlimited_child},
              {"sandbox\n", enter_sandbox}};

int main(void) {
    char answer[16];
    const int length = snprintf(answer, sizeof answer, "%d\n", getpid());
    REQUIRE(shale_owns(strdup(answer)));
    for (char line[16]; fgets(line, sizeof line, stdin) != NULL;) {
        for (size_t i = 0; i < COUNT_OF(orders); i++)
            if (strcmp(line, orders[i].line) == 0)
                orders[i].obey();
        REQUIRE(write(STDOUT_FILENO, answer, (size_t)length) == length);
    }
    return 0;
}
