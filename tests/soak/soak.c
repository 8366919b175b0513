/* Usage: soak SECONDS
 *
 * Cycles through phases that differ in block size, live set and thread count, forking as it goes.
 * Every block's contents are verified, and no more memory may be held late than early on. */
#include "allocator.h"
#include "blocks.h"
#include "child_process.h"
#include "held_memory.h"
#include "threads_portable.h"

#include <stdatomic.h>

enum { SLOTS = 60000, MOST_THREADS = 200, LEAST_CYCLES = 6, MOST_CYCLES = 1 << 20 };

static const struct phase {
    size_t size_limit;
    size_t slots; /* How many blocks stay live. */
    size_t threads;
    size_t steps; /* For each thread. */
} phases[] = {
    {256, SLOTS, 8, 15000},     {32 * KIB, 8000, MOST_THREADS, 120}, {8 * MIB, 60, 4, 60},
    {2 * KIB, 40000, 64, 1500}, {256 * KIB, 1000, 16, 200},          {KIB, 100, MOST_THREADS, 100},
};

/* Shared by all threads, so most blocks are freed by a thread that did not make them. */
static _Atomic(void *) slots[SLOTS];
/* One block of each phase lives here for many cycles, pinning its memory. */
static void *survivors[256];
static pthread_barrier_t all_started;

struct worker {
    struct thread thread;
    const struct phase *phase;
    uint64_t seed;
};

static void *new_block(uint64_t *seed, size_t size) {
    switch (next_random(seed) % 16) {
    case 0: {
        void *block = calloc(1, size);
        REQUIRE(block != NULL && is_filled(block, size, 0));
        return stamp(block, size);
    }
    case 1: {
        const size_t alignment = (size_t)32 << next_random(seed) % 5;
        void *block = aligned_alloc(alignment, size);
        REQUIRE(is_aligned(block, alignment));
        return stamp(block, size);
    }
    case 2:
        return stamped_resize(stamped_new(random_size(seed, 4 * KIB)), size);
    default:
        return stamped_new(size);
    }
}

static void replace_blocks(void *argument) {
    struct worker *worker = argument;
    const struct phase *phase = worker->phase;
    for (size_t step = 0; step < phase->steps; step++) {
        void *block = new_block(&worker->seed, random_size(&worker->seed, phase->size_limit));
        stamped_free(atomic_exchange(&slots[next_random(&worker->seed) % phase->slots], block));
    }
}

static void work(void *worker) {
    pthread_barrier_wait(&all_started);
    replace_blocks(worker);
}

static void free_slots_from(size_t first) {
    for (size_t i = first; i < SLOTS; i++)
        stamped_free(atomic_exchange(&slots[i], NULL));
}

static void fork_and_verify(const struct phase *phase, uint64_t seed) {
    const pid_t child = fork_plainly();
    if (child == 0) {
        struct worker worker = {.phase = phase, .seed = seed};
        thread_run(replace_blocks, &worker);
        free_slots_from(0);
        _exit(0);
    }
    REQUIRE(wait_for(child) == 0);
}

static size_t run_phase(const struct phase *phase, uint64_t *seed) {
    static struct worker workers[MOST_THREADS];
    free_slots_from(phase->slots);
    REQUIRE(pthread_barrier_init(&all_started, NULL, (unsigned)phase->threads + 1) == 0);
    for (size_t i = 0; i < phase->threads; i++) {
        workers[i] = (struct worker){.phase = phase, .seed = next_random(seed)};
        thread_start(&workers[i].thread, work, &workers[i]);
    }
    pthread_barrier_wait(&all_started);
    fork_and_verify(phase, next_random(seed));
    for (size_t i = 0; i < phase->threads; i++)
        thread_join(&workers[i].thread);
    pthread_barrier_destroy(&all_started);

    void **survivor = &survivors[next_random(seed) % COUNT_OF(survivors)];
    stamped_free(*survivor);
    *survivor = stamped_new(random_size(seed, 32 * KIB));
    return held();
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double mean(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

int main(int argc, char **argv) {
    char *end = NULL;
    const double duration = strtod(argc == 2 ? argv[1] : "", &end);
    if (!(duration > 0) || *end != '\0') {
        fputs("Usage: soak SECONDS\n", stderr);
        return 2;
    }
    prove_allocator();
    say_if_held_is_rss();

    static float means[MOST_CYCLES]; /* MiB held at the ends of a cycle's phases. */
    const size_t phase_count = COUNT_OF(phases);
    const double start = seconds_now();
    double reported = start;
    uint64_t seed = 1;
    size_t cycles = 0;
    size_t threads = 0;
    for (; cycles < LEAST_CYCLES || (seconds_now() < start + duration && cycles < MOST_CYCLES);
         cycles++) {
        for (size_t i = 0; i < phase_count; i++) {
            means[cycles] += (float)run_phase(&phases[i], &seed) / (float)(MIB * phase_count);
            threads += phases[i].threads;
        }
        if (seconds_now() >= reported + duration / 20) {
            reported = seconds_now();
            printf("%5.0f s, cycle %zu: %.1f MiB held\n", reported - start, cycles, means[cycles]);
            fflush(stdout);
        }
    }
    free_slots_from(0);
    for (size_t i = 0; i < COUNT_OF(survivors); i++)
        stamped_free(survivors[i]);

    /* The first third is for settling. */
    const size_t third = cycles / 3;
    const double middle = mean(means + third, third);
    const double last = mean(means + cycles - third, third);
    printf("%zu threads, %zu forks. Mean held memory by thirds: %.1f, %.1f and %.1f MiB\n", threads,
           cycles * phase_count, mean(means, third), middle, last);
    fflush(stdout);
    /* A mean of few cycles is noisy. */
    REQUIRE(last <= middle * (third < 20 ? 1.3 : 1.05));
    return 0;
}
