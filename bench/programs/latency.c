/* Fills 4 GiB with small blocks and frees them at random, timing each call. Prints the slowest call
 * and the 99.99th percentile of malloc and of free, in microseconds of the thread's CPU time. */
#include "blocks.h"

enum { LEAST_SIZE = 16, SIZE_SPREAD = 1024, BLOCKS = 8 << 20 };
enum { GROUP = 32, BUCKET_NANOSECONDS = 10, BUCKETS = 1 << 20 };

/* Reading the CPU clock is a system call, dearer than most calls that are timed. So each call is
 * timed by the wall clock, and the time that a group of them spent off the CPU is taken from the
 * longest of the group. */
struct timings {
    uint32_t *histogram;
    double slowest;
    double group[GROUP];
    size_t count;
    double off_cpu;
};

static double seconds_off_cpu(void) {
    const double on_cpu = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    return wall_seconds() - on_cpu;
}

static struct timings start_timings(void) {
    struct timings timings = {.histogram = allocate_table(BUCKETS * sizeof(uint32_t))};
    timings.off_cpu = seconds_off_cpu();
    return timings;
}

static void close_group(struct timings *timings) {
    const double off_cpu = seconds_off_cpu();
    const double lost = off_cpu - timings->off_cpu;
    timings->off_cpu = off_cpu;
    double *longest = timings->group;
    for (double *each = timings->group; each < timings->group + GROUP; each++) {
        longest = *each > *longest ? each : longest;
    }
    /* Less than a microsecond is the two clocks' own jitter. */
    if (lost > 1e-6) {
        *longest = *longest > lost ? *longest - lost : 0;
    }
    for (const double *each = timings->group; each < timings->group + GROUP; each++) {
        const size_t bucket = (size_t)(*each * 1e9 / BUCKET_NANOSECONDS);
        timings->histogram[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
        timings->slowest = *each > timings->slowest ? *each : timings->slowest;
    }
}

static void note_call(struct timings *timings, double start) {
    timings->group[timings->count++ % GROUP] = wall_seconds() - start;
    if (timings->count % GROUP == 0) {
        close_group(timings);
    }
}

static void print_timings(const char *call, const struct timings *timings) {
    size_t bucket = BUCKETS;
    for (size_t slower = 0; slower <= timings->count / 10000;) {
        slower += timings->histogram[--bucket];
    }
    printf("%s-slowest %.1f\n%s-99.99 %.2f\n", call, timings->slowest * 1e6, call,
           (double)((bucket + 1) * BUCKET_NANOSECONDS) / 1000);
}

int main(void) {
    void **blocks = allocate_table(BLOCKS * sizeof *blocks);
    struct random random = {1};
    struct timings allocations = start_timings();
    for (size_t index = 0; index < BLOCKS; index++) {
        const size_t size = LEAST_SIZE + random_below(&random, SIZE_SPREAD - LEAST_SIZE);
        const double start = wall_seconds();
        blocks[index] = malloc(size);
        note_call(&allocations, start);
        require(blocks[index] != NULL, "allocate");
        touch(blocks[index], 0, size);
    }
    struct timings frees = start_timings();
    for (size_t left = BLOCKS; left > 0; left--) {
        void *volatile *slot = &blocks[random_below(&random, left)];
        void *block = *slot;
        *slot = blocks[left - 1];
        const double start = wall_seconds();
        free(block);
        note_call(&frees, start);
    }
    print_timings("malloc", &allocations);
    print_timings("free", &frees);
    return 0;
}
