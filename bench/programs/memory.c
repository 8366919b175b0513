/* The memory scenarios. `bench_memory NAME` runs one and prints its figure for the whole process;
 * `bench_memory --list` prints each name, its unit, Shale's bound and a description. */
#include "blocks.h"

/* Live blocks are chained through their first word, so that no table adds to the figures. */
struct link {
    struct link *next;
};

static double mebibytes(uint64_t bytes) {
    return (double)bytes / (double)MIB;
}

/* Returns the newest of a chain of touched blocks that add up to `bytes`. */
static struct link *fill(size_t bytes, struct random *random, enum size_range range) {
    struct link *chain = NULL;
    for (size_t total = 0; total < bytes;) {
        const size_t size = random_size(random, range);
        struct link *block = allocate_touched(size);
        block->next = chain;
        chain = block;
        total += size;
    }
    return chain;
}

/* Frees a chain, newest first, except for one block in every `spare_every` if that is not 0. */
static void release(struct link *chain, size_t spare_every) {
    for (size_t index = 1; chain != NULL; index++) {
        struct link *next = chain->next;
        if (spare_every == 0 || index % spare_every != 0) {
            free(chain);
        }
        chain = next;
    }
}

/* Threads that do one job each, report, and sleep until the process ends. */

enum { MOST_THREADS = 1000 };

static struct worker {
    struct thread thread;
    struct random random;
    struct link *chain;
} workers[MOST_THREADS];

static semaphore reported;
static semaphore started;
static semaphore never;

static void start_worker(size_t index, void (*job)(void *)) {
    workers[index].random.state = index + 1;
    thread_start(&workers[index].thread, job, &workers[index]);
}

static void report_and_park(void) {
    semaphore_post(&reported);
    semaphore_wait(&never);
}

static void await_reports(size_t count) {
    for (size_t index = 0; index < count; index++) {
        semaphore_wait(&reported);
    }
}

static double address_space(void) {
    workers[0].chain = allocate(16);
    return mebibytes(memory_figures().reserved);
}

static double small_heap(void) {
    struct random random = {1};
    workers[0].chain = fill(64 * KIB, &random, TO_1_KIB);
    return mebibytes(memory_figures().anonymous);
}

static void churn_and_keep(void *argument) {
    struct worker *worker = argument;
    release(fill(MIB, &worker->random, TO_32_KIB), 0);
    worker->chain = fill(64 * KIB, &worker->random, TO_32_KIB);
    report_and_park();
}

static struct memory_figures park_threads(void) {
    for (size_t index = 0; index < 256; index++) {
        start_worker(index, churn_and_keep);
    }
    await_reports(256);
    return memory_figures();
}

static double parked_resident(void) {
    return mebibytes(park_threads().resident);
}

static double parked_committed(void) {
    return mebibytes(park_threads().committed);
}

static void fill_and_free(void *argument) {
    struct worker *worker = argument;
    release(fill(128 * MIB, &worker->random, TO_8_KIB), 0);
    report_and_park();
}

static void fill_and_hand_over(void *argument) {
    struct worker *worker = argument;
    worker->chain = fill(128 * MIB, &worker->random, TO_8_KIB);
    report_and_park();
}

static double peak_of_turns(void (*job)(void *)) {
    for (size_t index = 0; index < 8; index++) {
        start_worker(index, job);
        await_reports(1);
        release(workers[index].chain, 0);
    }
    return mebibytes(memory_figures().peak_resident);
}

static double turns(void) {
    return peak_of_turns(fill_and_free);
}

static double producers(void) {
    return peak_of_turns(fill_and_hand_over);
}

static double live(void) {
    struct random random = {1};
    workers[0].chain = fill(512 * MIB, &random, TO_16_KIB);
    return mebibytes(memory_figures().peak_resident);
}

/* Three seconds with a few short-lived small blocks in every hundredth of a second. */
static void stay_lightly_busy(struct random *random) {
    for (int tick = 0; tick < 300; tick++) {
        release(fill(16 * KIB, random, TO_1_KIB), 0);
        sleep_milliseconds(10);
    }
}

static double freed_idle(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_8_KIB), 0);
    sleep_milliseconds(3000);
    return mebibytes(memory_figures().resident);
}

static double freed_busy(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_8_KIB), 0);
    stay_lightly_busy(&random);
    return mebibytes(memory_figures().resident);
}

static double survivors(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_2_KIB), 200);
    stay_lightly_busy(&random);
    return mebibytes(memory_figures().resident);
}

/* Survivors give the kernel its best excuse to collapse released memory into huge pages. */
static double minute_later(void) {
    survivors();
    const double before = mebibytes(memory_figures().anonymous);
    sleep_milliseconds(60000);
    return mebibytes(memory_figures().anonymous) - before;
}

static double grown_buffer(void) {
    size_t size = 4 * KIB;
    void *buffer = allocate_touched(size);
    while (size < 512 * MIB) {
        const size_t next = size + size / 8 < 512 * MIB ? size + size / 8 : 512 * MIB;
        buffer = grow_touched(buffer, size, next);
        size = next;
    }
    free(buffer);
    return mebibytes(memory_figures().peak_resident);
}

/* Bursts too big for a thread cache, so that the shared structures are searched. */
static size_t run_bursts(size_t bursts, struct random *random) {
    static void *blocks[1000];
    for (size_t burst = 0; burst < bursts; burst++) {
        for (size_t index = 0; index < COUNT(blocks); index++) {
            blocks[index] = allocate(random_size(random, TO_256_KIB));
        }
        free_all(blocks, COUNT(blocks));
    }
    return bursts * COUNT(blocks);
}

/* The timed work is the same whatever the heap: only the holes around it differ in number. */
static double time_in_heap(size_t bytes) {
    struct random random = {1};
    release(fill(bytes, &random, TO_256_KIB), 2);
    run_bursts(50, &random);
    const double start = cpu_seconds();
    const size_t pairs = run_bursts(500, &random);
    return (cpu_seconds() - start) * 1e9 / (double)pairs;
}

static double heap_100_mib(void) {
    return time_in_heap(100 * MIB);
}

static double heap_10_gib(void) {
    return time_in_heap(10240 * MIB);
}

enum { PAIRS_PER_THREAD = 30000 };

static void churn_when_started(void *argument) {
    struct random random = ((const struct worker *)argument)->random;
    void *blocks[128] = {0};
    replace_at_random(blocks, COUNT(blocks), 1000, &random, TO_1_KIB);
    semaphore_post(&reported);
    semaphore_wait(&started);
    replace_at_random(blocks, COUNT(blocks), PAIRS_PER_THREAD, &random, TO_1_KIB);
    report_and_park();
    free_all(blocks, COUNT(blocks));
}

static double time_with_threads(size_t count) {
    for (size_t index = 0; index < count; index++) {
        start_worker(index, churn_when_started);
    }
    await_reports(count);
    const double start = cpu_seconds();
    for (size_t index = 0; index < count; index++) {
        semaphore_post(&started);
    }
    await_reports(count);
    return (cpu_seconds() - start) * 1e9 / (double)(count * PAIRS_PER_THREAD);
}

static double threads_100(void) {
    return time_with_threads(100);
}

static double threads_1000(void) {
    return time_with_threads(MOST_THREADS);
}

static const struct scenario {
    const char *name;
    double (*run)(void);
    const char *unit;
    const char *bound;
    const char *description;
} scenarios[] = {
    {"address-space", address_space, "MiB", "24", "Address space after the first malloc"},
    {"small-heap", small_heap, "MiB", "0.4", "Anonymous RSS with 64 KiB live"},
    {"parked-rss", parked_resident, "MiB", "64",
     "256 threads each churn 1 MiB, keep 64 KiB and park: RSS"},
    {"parked-commit", parked_committed, "MiB", "110", "The same: committed, 32 of it stacks"},
    {"turns", turns, "MiB", "160", "8 threads in turn fill and free 128 MiB, then park: peak"},
    {"producers", producers, "MiB", "145",
     "8 producers in turn make 128 MiB and park; another thread frees it: peak"},
    {"live", live, "MiB", "545", "512 MiB live: peak"},
    {"freed-idle", freed_idle, "MiB", "24", "512 MiB freed, then 3 s idle: RSS"},
    {"freed-busy", freed_busy, "MiB", "24", "512 MiB freed, then 3 s lightly busy: RSS"},
    {"survivors", survivors, "MiB", "64", "The same, but 1 block in 200 survives: RSS"},
    {"minute-later", minute_later, "MiB", "0",
     "The same: anonymous RSS gained in the next idle minute"},
    {"grown-buffer", grown_buffer, "MiB", "520", "One buffer grown by eighths to 512 MiB: peak"},
    {"heap-100m", heap_100_mib, "ns", "-", "Per malloc and free in a fragmented 100 MiB heap"},
    {"heap-10g", heap_10_gib, "ns", "-", "Per malloc and free in a fragmented 10 GiB heap"},
    {"threads-100", threads_100, "ns", "-", "Per malloc and free with 100 threads"},
    {"threads-1000", threads_1000, "ns", "-", "Per malloc and free with 1,000 threads"},
};

int main(int argc, char **argv) {
    semaphore_create(&reported, 0);
    semaphore_create(&started, 0);
    semaphore_create(&never, 0);
    const bool listing = argc == 2 && strcmp(argv[1], "--list") == 0;
    for (size_t index = 0; argc == 2 && index < COUNT(scenarios); index++) {
        const struct scenario *scenario = &scenarios[index];
        if (listing) {
            printf("%s\t%s\t%s\t%s\n", scenario->name, scenario->unit, scenario->bound,
                   scenario->description);
        } else if (strcmp(argv[1], scenario->name) == 0) {
            printf("%.2f\n", scenario->run());
            return 0;
        }
    }
    if (!listing) {
        (void)fputs("usage: bench_memory SCENARIO | --list\n", stderr);
    }
    return listing ? 0 : 2;
}
