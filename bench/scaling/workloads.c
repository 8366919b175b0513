/* Usage: workloads compiler|handover|buffers THREADS
 *
 * The threads yield often, so that on a few cores they interleave a little as they would on many.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 256
#define STEPS_PER_TURN 512

#define MODULES 2
#define STEPS_PER_MODULE 100000
#define STEPS_PER_FUNCTION 8192
#define TEMPORARIES 32

#define BUFFER_STEPS 20000
#define BUFFERS 16

#define MESSAGES 200000
#define QUEUE_LENGTH 1024

static size_t thread_count;
static _Atomic size_t threads_started;

static uint32_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 32);
}

static void **allocate(size_t size) {
    void **const block = malloc(size);
    if (block == NULL) {
        fputs("workloads: out of memory\n", stderr);
        abort();
    }
    *block = NULL;
    return block;
}

/* Mostly under 128 bytes, and each further doubling less than half as likely, up to 256 KiB. */
static size_t compiler_size(uint64_t *random) {
    size_t limit = 128;
    while (limit < 256 * 1024 && next_random(random) % 100 < 42)
        limit *= 2;
    return 8 + next_random(random) % limit;
}

static void free_list(void **list) {
    while (list != NULL) {
        void **const next = *list;
        free(list);
        list = next;
    }
}

/* As a compiler's: most blocks die at once, some with their function, a few with their module. */
static void compile_module(uint64_t *random) {
    void *temporaries[TEMPORARIES] = {0};
    void **function = NULL;
    void **module = NULL;
    for (size_t step = 1; step <= STEPS_PER_MODULE; step++) {
        void **const block = allocate(compiler_size(random));
        const uint32_t fate = next_random(random);
        if (fate % 100 < 85) {
            free(temporaries[(fate >> 16) % TEMPORARIES]);
            temporaries[(fate >> 16) % TEMPORARIES] = block;
        } else {
            void ***const list = fate % 100 < 96 ? &function : &module;
            *block = *list;
            *list = block;
        }
        if (step % STEPS_PER_FUNCTION == 0) {
            free_list(function);
            function = NULL;
        }
        if (step % STEPS_PER_TURN == 0)
            sched_yield();
    }
    for (size_t i = 0; i < TEMPORARIES; i++)
        free(temporaries[i]);
    free_list(function);
    free_list(module);
}

static void compile(size_t thread) {
    uint64_t random = thread;
    for (size_t module = 0; module < MODULES; module++)
        compile_module(&random);
}

/* Even threads produce for the next thread up. A thread without a partner does both. */
static void hand_over(size_t thread) {
    static _Atomic(void *) queues[MAX_THREADS / 2][QUEUE_LENGTH];
    _Atomic(void *) *const queue = queues[thread / 2];
    uint64_t random = thread;
    for (size_t sent = 0; sent < MESSAGES; sent += STEPS_PER_TURN) {
        for (size_t i = sent; thread % 2 == 0 && i < sent + STEPS_PER_TURN; i++) {
            while (queue[i % QUEUE_LENGTH] != NULL)
                sched_yield();
            queue[i % QUEUE_LENGTH] = allocate(16 + next_random(&random) % 241);
        }
        if (thread % 2 == 0 && thread + 1 < thread_count)
            continue;
        for (size_t i = sent; i < sent + STEPS_PER_TURN; i++) {
            while (queue[i % QUEUE_LENGTH] == NULL)
                sched_yield();
            free(atomic_exchange(&queue[i % QUEUE_LENGTH], NULL));
        }
    }
}

/* As a server's: a few buffers of 16 KiB to 1 MiB, replaced at random. */
static void replace_buffers(size_t thread) {
    void *buffers[BUFFERS] = {0};
    uint64_t random = thread;
    for (size_t step = 1; step <= BUFFER_STEPS; step++) {
        const size_t least = (size_t)16384 << next_random(&random) % 6;
        void **const slot = &buffers[next_random(&random) % BUFFERS];
        free(*slot);
        *slot = allocate(least + next_random(&random) % least);
        if (step % STEPS_PER_TURN == 0)
            sched_yield();
    }
    for (size_t i = 0; i < BUFFERS; i++)
        free(buffers[i]);
}

static void (*workload)(size_t thread);

static void *run_thread(void *thread) {
    for (threads_started++; threads_started < thread_count;)
        sched_yield();
    workload((size_t)thread);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc == 3) {
        thread_count = strtoul(argv[2], NULL, 10);
        if (strcmp(argv[1], "compiler") == 0)
            workload = compile;
        else if (strcmp(argv[1], "handover") == 0)
            workload = hand_over;
        else if (strcmp(argv[1], "buffers") == 0)
            workload = replace_buffers;
    }
    if (workload == NULL || thread_count < 1 || thread_count > MAX_THREADS) {
        fprintf(stderr, "Usage: workloads compiler|handover|buffers THREADS (1 to %d)\n",
                MAX_THREADS);
        return 2;
    }
    static pthread_t threads[MAX_THREADS];
    for (size_t thread = 1; thread < thread_count; thread++) {
        if (pthread_create(&threads[thread], NULL, run_thread, (void *)thread) != 0) {
            fputs("workloads: cannot start a thread\n", stderr);
            return 1;
        }
    }
    run_thread(NULL);
    for (size_t thread = 1; thread < thread_count; thread++)
        pthread_join(threads[thread], NULL);
    return 0;
}
