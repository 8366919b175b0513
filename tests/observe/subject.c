/* Usage: subject SCENE [ARGUMENT]
 * A program with known uses of the heap, for scenes.sh to observe. */
#include "test.h"
#include "threads_portable.h"

#include <errno.h>
#include <fcntl.h>
#include <shale.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED static __attribute__((noinline))

static void *volatile sink;

/* Inlined, so that the bytes belong to the caller. */
static inline __attribute__((always_inline)) void *take(size_t size) {
    void *const block = malloc(size);
    REQUIRE(block != NULL);
    sink = block;
    return block;
}

NAMED void leak_small(void) {
    take(64);
}

NAMED void leak_medium(void) {
    take(100 * KIB);
}

NAMED void leak_large(void) {
    take(8 * MIB);
}

NAMED void leak_by_realloc(void) {
    sink = NULL;
    for (size_t size = KIB; size <= 16 * MIB; size *= 2) {
        void *const grown = realloc(sink, size);
        REQUIRE(grown != NULL);
        sink = grown;
    }
}

NAMED void borrow(void) {
    free(take(64));
}

NAMED void spike(void) {
    static void *blocks[128 * KIB];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = take(2 * KIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* A frame of variable size can be unwound only through the frame pointer. */
NAMED void with_variable_frame(size_t size) {
    volatile char room[size];
    room[0] = 0;
    leak_large();
    (void)room[0];
}

NAMED int called_by_libc(const void *left, const void *right) {
    with_variable_frame(100 + (left == right));
    return 0;
}

/* The strict alternation would mislead a sampler with a fixed interval. */
NAMED void leak_on_thread(void *unused) {
    for (size_t i = 0; i < 64 * MIB / 64; i++) {
        leak_small();
        borrow();
    }
    sink = unused;
}

NAMED void leak(void) {
    struct thread threads[2];
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, called_by_libc);
    spike();
    for (size_t i = 0; i < 512; i++)
        leak_medium();
    leak_by_realloc();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], leak_on_thread, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(&threads[i]);
}

/* Prints the id of a child that leaks 8 MiB, after a fork or after an exec too. */
static void run_child(const char *program) {
    const pid_t child = fork();
    if (child == 0) {
        if (program != NULL)
            execl(program, program, "large", (char *)NULL);
        leak_large();
        exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    dprintf(STDOUT_FILENO, "%d\n", child);
}

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* Puts a file of the program's own under every number that is open, but for the standard three. */
static void replace_descriptors(const char *path) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0);
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            dup2(file, descriptor);
}

static void lose_reader_of_stderr(char *program) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[0]) == 0);
    execl(program, program, "large", (char *)NULL);
    exit(1);
}

/* The child borrows the memory of its parent, and must leave the report to it. */
static void end_suddenly(void) {
    if (vfork() == 0)
        _exit(0);
    leak_large();
    _Exit(7);
}

NAMED void write_profile_midway(const char *path) {
    void *const block = take(32 * MIB);
    REQUIRE(shale_write_profile(NULL) == (getenv("SHALE_PROFILE") ? EINVAL : EPERM));
    puts(strerror(shale_write_profile(path)));
    free(block);
}

NAMED shale_arena *fill_arena(void) {
    shale_arena *const arena = shale_arena_create();
    for (size_t i = 0; i < 512 * KIB; i++)
        REQUIRE(shale_arena_alloc(arena, 128, 8) != NULL);
    return arena;
}

/* Allocates when running.sh asks, and answers with its id. The answer takes no buffer, so the heap
 * is at rest by the time that it arrives. */
static void serve(void) {
    char answer[16];
    const int length = snprintf(answer, sizeof answer, "%d\n", getpid());
    for (char order[16]; fgets(order, sizeof order, stdin) != NULL;) {
        if (strcmp(order, "small\n") == 0)
            for (size_t i = 0; i < 32 * MIB / 64; i++)
                leak_small();
        else if (strcmp(order, "large\n") == 0)
            leak_large();
        else if (strcmp(order, "spike\n") == 0)
            spike();
        else if (strcmp(order, "foreign\n") == 0)
            REQUIRE(mmap(NULL, 96 * MIB, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
        REQUIRE(write(STDOUT_FILENO, answer, (size_t)length) == length);
    }
}

static void *serve_after(void *first_thread) {
    REQUIRE(pthread_join(*(pthread_t *)first_thread, NULL) == 0);
    serve();
    exit(0);
}

static void serve_without_first_thread(void) {
    static pthread_t first;
    pthread_t second;
    first = pthread_self();
    REQUIRE(pthread_create(&second, NULL, serve_after, &first) == 0);
    pthread_exit(NULL);
}

/* As nginx and its workers do. */
static void serve_from_unprivileged_child(void) {
    umask(0);
    if (fork() == 0) {
        REQUIRE(setuid(65534) == 0);
        serve();
        exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    REQUIRE(argc >= 2 && shale_owns(take(1)));
    const char *const scene = argv[1];
    if (strcmp(scene, "leak") == 0) {
        leak();
    } else if (strcmp(scene, "large") == 0) {
        leak_large();
    } else if (strcmp(scene, "arena") == 0) {
        shale_arena_destroy(fill_arena());
    } else if (strcmp(scene, "children") == 0) {
        spike();
        run_child(NULL);
        run_child(argv[0]);
        REQUIRE(chdir("/") == 0);
    } else if (strcmp(scene, "close") == 0) {
        for (size_t i = 0; i < 200000; i++)
            take(2048);
        fclose(stderr);
    } else if (strcmp(scene, "descriptors") == 0) {
        printf("%d\n", count_descriptors());
    } else if (strcmp(scene, "replace") == 0) {
        replace_descriptors(argv[2]);
    } else if (strcmp(scene, "no-reader") == 0) {
        lose_reader_of_stderr(argv[0]);
    } else if (strcmp(scene, "sudden") == 0) {
        end_suddenly();
    } else if (strcmp(scene, "serve") == 0) {
        serve();
    } else if (strcmp(scene, "orphan") == 0) {
        serve_without_first_thread();
    } else if (strcmp(scene, "worker") == 0) {
        serve_from_unprivileged_child();
    } else if (strcmp(scene, "configure") == 0) {
        REQUIRE(shale_configure("SHALE_STATS", "1") == 0);
    } else {
        REQUIRE(strcmp(scene, "call") == 0);
        write_profile_midway(argv[2]);
    }
    return 0;
}
