/* Child processes, and what Linux says of this one. Nothing here allocates. */
#ifndef TEST_CHILD_PROCESS_H
#define TEST_CHILD_PROCESS_H

#include "test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STATUS_SKIPPED = 77 };

static inline __attribute__((noreturn)) void skip_because(const char *reason) {
    fprintf(stderr, "skipped: %s\n", reason);
    _exit(STATUS_SKIPPED);
}

static inline void sleep_milliseconds(long count) {
    struct timespec left = {count / 1000, count % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

static inline size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static inline void read_text(int file, char *text, size_t capacity) {
    size_t length = 0;
    for (ssize_t got; (got = pread(file, text + length, capacity - 1 - length, (off_t)length)) > 0;)
        length += (size_t)got;
    text[length] = '\0';
    close(file);
}

static inline size_t number_after(const char *path, const char *label) {
    char text[8192];
    read_text(open(path, O_RDONLY), text, sizeof text);
    const char *found = strstr(text, label);
    REQUIRE(found != NULL);
    return strtoul(found + strlen(label), NULL, 10);
}

/* Anonymous memory, from the page tables: the counters in /proc/self/status are approximate. */
static inline size_t resident_bytes(void) {
    return number_after("/proc/thread-self/smaps_rollup", "\nAnonymous:") * KIB;
}

static inline size_t huge_page_bytes(void) {
    return number_after("/proc/thread-self/smaps_rollup", "\nAnonHugePages:") * KIB;
}

static inline size_t thread_count(void) {
    return number_after("/proc/self/status", "\nThreads:");
}

static inline size_t page_faults(void) {
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_minflt;
}

static inline size_t mapping_count(void) {
    const int file = open("/proc/self/maps", O_RDONLY);
    REQUIRE(file >= 0);
    size_t lines = 0;
    char text[4096];
    for (ssize_t got; (got = read(file, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < got; i++)
            lines += text[i] == '\n';
    }
    close(file);
    return lines;
}

struct outcome {
    int status; /* As a shell gives it: 128 + N after signal N. */
    char output[4096];
    char errors[4096];
};

static inline int wait_for(pid_t child) {
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A fork whose child dies of its faults, which cmocka would catch, and of hanging. */
static inline pid_t fork_plainly(void) {
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
        for (size_t i = 0; i < COUNT_OF(faults); i++)
            signal(faults[i], SIG_DFL);
        struct rlimit core;
        REQUIRE(getrlimit(RLIMIT_CORE, &core) == 0);
        core.rlim_cur = 0;
        REQUIRE(setrlimit(RLIMIT_CORE, &core) == 0);
        alarm(240);
    }
    return child;
}

/* If the child skips, so does the test. */
static inline struct outcome run_forked(void (*body)(const void *), const void *argument) {
    const int output = memfd_create("output", MFD_CLOEXEC);
    const int errors = memfd_create("errors", MFD_CLOEXEC);
    REQUIRE(output >= 0 && errors >= 0);
    fflush(NULL);
    const pid_t child = fork_plainly();
    if (child == 0) {
        REQUIRE(dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0);
        body(argument);
        _exit(0);
    }
    struct outcome outcome;
    outcome.status = wait_for(child);
    read_text(output, outcome.output, sizeof outcome.output);
    read_text(errors, outcome.errors, sizeof outcome.errors);
    if (outcome.status == STATUS_SKIPPED) {
        fputs(outcome.errors, stderr);
        _exit(STATUS_SKIPPED);
    }
    return outcome;
}

/* A scene is a function that a test runs as the main of a fresh copy of its program. */
struct scene {
    const char *name;
    void (*body)(void);
};

#define SCENE(function) {#function, function}

/* Called first in main. Does not return in a process that run_scene started. */
static inline void play_scene_if_asked(const struct scene *scenes, size_t count, char **argv) {
    if (argv[1] == NULL || strcmp(argv[1], "--scene") != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(argv[2], scenes[i].name) == 0) {
            scenes[i].body();
            exit(0);
        }
    }
    test_stop(__FILE__, __LINE__, "the scene is listed");
}

struct launch {
    const char *scene;
    const char *environment[4]; /* Added to this process's own, each as NAME=value. */
    void (*prepare)(void);      /* Optional; runs just before the exec. */
};

static inline void exec_scene(const void *argument) {
    const struct launch *launch = (const struct launch *)argument;
    const int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(launch->environment) && launch->environment[i] != NULL; i++)
        REQUIRE(putenv((char *)launch->environment[i]) == 0);
    if (launch->prepare != NULL)
        launch->prepare();
    const char *const arguments[] = {"test", "--scene", launch->scene, NULL};
    fexecve(program, (char *const *)arguments, environ);
    test_stop(__FILE__, __LINE__, "fexecve");
}

static inline struct outcome run_scene(struct launch launch) {
    return run_forked(exec_scene, &launch);
}

/* Asserts a clean and silent end, and returns the number that the child printed, if any. */
static inline size_t assert_success(struct outcome outcome) {
    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
    return strtoul(outcome.output, NULL, 10);
}

static inline bool is_one_message(const char *text) {
    return strncmp(text, "shale: ", 7) == 0 && strchr(text, '\n') == text + strlen(text) - 1;
}

/* One line, and then a stack. */
static inline bool is_one_report(const char *text) {
    return strncmp(text, "shale: ", 7) == 0 && strstr(text, "\nshale: ") == NULL &&
           strstr(text, "\n  detected at:\n    #0 ") == strchr(text, '\n');
}

/* As assert_success, for a child that reaches SHALE_LIMIT, which says so once. */
static inline size_t assert_success_at_limit(struct outcome outcome) {
    printf("%s", outcome.errors);
    assert_true(is_one_message(outcome.errors));
    assert_non_null(strstr(outcome.errors, "SHALE_LIMIT refused a request"));
    assert_int_equal(outcome.status, 0);
    return strtoul(outcome.output, NULL, 10);
}

#endif
