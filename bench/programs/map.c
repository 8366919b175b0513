/* The size map. `bench_map PATTERN [SIZE]` prints the CPU nanoseconds for each block, for every
 * doubling from 16 bytes to 4 MiB or for the one that begins at SIZE bytes. `bench_map --list`
 * prints each pattern, whether it is threaded, and a description. `bench_map cold [SIZE]` times
 * the first blocks of a new heap instead of a warm one. A whole row ends with its geometric mean.
 *
 * Sizes are drawn evenly from the doubling, and both ends of each block are written. Every cell
 * runs in a new process for a nearly fixed CPU time, so contenders that share a core stay in step.
 */
#include "blocks.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { DRAWS = 4096, MOST_BLOCKS = 1024, FEWEST_BLOCKS = 8, MOST_LIVE_BYTES = 32 << 20 };
enum { BATCHES = 2, ALIGNMENT = 64, COLD_PASSES = 8 };
enum { MOST_WINDOWS = 30, WINDOWS_WITHOUT_GAIN = 3, NEGLIGIBLE_FAULTS = 2 };

/* The first faults of MOST_LIVE_BYTES take about as long as the warm-up. */
#define WARM_UP_SECONDS 0.05
#define WINDOW_SECONDS 0.008
#define TIMED_SECONDS 0.02

/* Drawn beforehand, so that the loops time little but the allocator. */
static uint32_t sizes[DRAWS];
static uint16_t slots[DRAWS];

static void *batches[BATCHES][MOST_BLOCKS];
static size_t block_count;

static inline void *use(void *block, size_t size) {
    require(block != NULL, "allocate");
    volatile char *bytes = block;
    bytes[0] = 1;
    bytes[size - 1] = 1;
    return block;
}

/* Each pattern makes the blocks numbered from `first` to `end`, multiples of block_count. */

static void pair(size_t first, size_t end) {
    for (size_t step = first; step < end; step++) {
        const size_t size = sizes[step % DRAWS];
        free(use(malloc(size), size));
    }
}

static void fill_batch(void **blocks, size_t first) {
    for (size_t index = 0, count = block_count; index < count; index++) {
        const size_t size = sizes[(first + index) % DRAWS];
        blocks[index] = use(malloc(size), size);
    }
}

static void batch(size_t first, size_t end) {
    for (size_t step = first; step < end; step += block_count) {
        fill_batch(batches[0], step);
        free_all(batches[0], block_count);
    }
}

/* The slots shift against the sizes on each pass, so that the sequence does not repeat. */
static inline void replace_by(void *(*renew)(void *old, size_t size), size_t first, size_t end) {
    for (size_t step = first; step < end; step++) {
        const size_t size = sizes[step % DRAWS];
        void **slot = &batches[0][slots[(step + step / DRAWS) % DRAWS]];
        *slot = use(renew(*slot, size), size);
    }
}

static void *renew_plain(void *old, size_t size) {
    free(old);
    return malloc(size);
}

static void *renew_aligned(void *old, size_t size) {
    free(old);
    void *block = NULL;
    return posix_memalign(&block, ALIGNMENT, size) == 0 ? block : NULL;
}

static void *renew_zeroed(void *old, size_t size) {
    free(old);
    return calloc(1, size);
}

static void replace(size_t first, size_t end) {
    replace_by(renew_plain, first, end);
}

static void aligned(size_t first, size_t end) {
    replace_by(renew_aligned, first, end);
}

static void zeroed(size_t first, size_t end) {
    replace_by(renew_zeroed, first, end);
}

static void resized(size_t first, size_t end) {
    replace_by(realloc, first, end);
}

/* The two threads spin, since waking one would cost more than a batch of large blocks does. */
static _Atomic size_t batches_filled;
static _Atomic size_t batches_freed;

static void free_batches(void *unused) {
    (void)unused;
    for (size_t next = 0;; batches_freed = ++next) {
        while (batches_filled == next) {
            sched_yield();
        }
        free_all(batches[next % BATCHES], block_count);
    }
}

static void hand_over(size_t first, size_t end) {
    static struct thread consumer;
    if (first == 0) {
        thread_start(&consumer, free_batches, NULL);
    }
    for (size_t step = first; step < end; step += block_count) {
        while (batches_filled - batches_freed == BATCHES) {
            sched_yield();
        }
        fill_batch(batches[batches_filled % BATCHES], step);
        batches_filled++;
    }
}

static const struct pattern {
    const char *name;
    void (*run)(size_t first, size_t end);
    bool threaded;
    const char *description;
} patterns[] = {
    {"pair", pair, false, "Freed at once"},
    {"batch", batch, false, "A batch"},
    {"replace", replace, false, "Replaced at random"},
    {"aligned", aligned, false, "Aligned to 64"},
    {"calloc", zeroed, false, "calloc"},
    {"realloc", resized, false, "realloc"},
    {"handover", hand_over, true, "Freed by another thread"},
};

static const struct pattern cold = {"cold", replace, false, NULL};

static size_t done;

/* Runs for at least `seconds` and `passes` over the blocks, and returns the nanoseconds for each
 * block. Strides grow until the clock's own cost is lost in them. */
static double run_for(const struct pattern *pattern, double seconds, size_t passes) {
    const size_t first = done;
    const double start = cpu_seconds();
    double elapsed = 0;
    for (size_t stride = block_count; elapsed < seconds || done - first < passes * block_count;) {
        pattern->run(done, done + stride);
        done += stride;
        const double before = elapsed;
        elapsed = cpu_seconds() - start;
        stride *= elapsed - before < 0.001 ? 2 : 1;
    }
    return elapsed * 1e9 / (double)(done - first);
}

static long page_faults(void) {
    struct rusage usage;
    require(getrusage(RUSAGE_SELF, &usage) == 0, "count page faults");
    return usage.ru_minflt;
}

/* The ends of blocks fall on new pages for many passes. A heap is warm when its faults have ceased,
 * or when they fall no further, since some allocators give pages back and fault for ever. */
static void warm_up(const struct pattern *pattern, size_t live_bytes) {
    run_for(pattern, WARM_UP_SECONDS * (double)live_bytes / MOST_LIVE_BYTES, COLD_PASSES);
    double lowest = INFINITY;
    for (int window = 0, idle = 0; window < MOST_WINDOWS && idle < WINDOWS_WITHOUT_GAIN; window++) {
        const long faults_before = page_faults();
        const size_t first = done;
        run_for(pattern, WINDOW_SECONDS, 1);
        const long faults = page_faults() - faults_before;
        if (faults <= NEGLIGIBLE_FAULTS) {
            return;
        }
        const double rate = (double)faults / (double)(done - first);
        idle = rate < lowest ? 0 : idle + 1;
        lowest = fmin(rate, lowest);
    }
}

static double time_cold_start(void) {
    const size_t count = COLD_PASSES * block_count;
    const double start = cpu_seconds();
    cold.run(0, count);
    return (cpu_seconds() - start) * 1e9 / (double)count;
}

static double measure_cell(const struct pattern *pattern, size_t least) {
    block_count = MOST_LIVE_BYTES / least;
    block_count = block_count > MOST_BLOCKS ? MOST_BLOCKS : block_count;
    block_count = block_count < FEWEST_BLOCKS ? FEWEST_BLOCKS : block_count;
    struct random random = {least};
    for (size_t index = 0; index < DRAWS; index++) {
        sizes[index] = (uint32_t)(least + random_below(&random, least));
        slots[index] = (uint16_t)random_below(&random, block_count);
    }
    if (pattern == &cold) {
        return time_cold_start();
    }
    warm_up(pattern, block_count * least);
    return run_for(pattern, TIMED_SECONDS, 1);
}

/* Nothing is printed until the last cell has ended, since printing would start the heap. */
static void measure_row(const struct pattern *pattern) {
    enum { LEAST = 16, CELLS = 19 };
    double *cells = mmap(NULL, CELLS * sizeof *cells, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(cells != MAP_FAILED, "map the results");
    for (size_t cell = 0; cell < CELLS; cell++) {
        const pid_t child = fork();
        if (child == 0) {
            cells[cell] = measure_cell(pattern, (size_t)LEAST << cell);
            exit(0);
        }
        int status = 0;
        require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "measure a cell");
    }
    double sum = 0;
    for (size_t cell = 0; cell < CELLS; cell++) {
        printf("%zu %.2f\n", (size_t)LEAST << cell, cells[cell]);
        sum += log(cells[cell]);
    }
    printf("mean %.2f\n", exp(sum / CELLS));
}

static const struct pattern *find_pattern(const char *name) {
    for (const struct pattern *each = patterns; each < patterns + COUNT(patterns); each++) {
        if (strcmp(name, each->name) == 0) {
            return each;
        }
    }
    return strcmp(name, cold.name) == 0 ? &cold : NULL;
}

int main(int argc, char **argv) {
    const struct pattern *pattern = argc > 1 ? find_pattern(argv[1]) : NULL;
    char *rest = "";
    const size_t least = argc == 3 ? strtoul(argv[2], &rest, 10) : 0;
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const struct pattern *each = patterns; each < patterns + COUNT(patterns); each++) {
            printf("%s\t%s\t%s\n", each->name, each->threaded ? "threaded" : "single",
                   each->description);
        }
    } else if (pattern && argc == 2) {
        measure_row(pattern);
    } else if (pattern && least > 0 && least <= 1024 * MIB && *rest == '\0') {
        printf("%zu %.2f\n", least, measure_cell(pattern, least));
    } else {
        (void)fputs("usage: bench_map PATTERN|cold [BYTES] | --list\n", stderr);
        return 2;
    }
    return 0;
}
