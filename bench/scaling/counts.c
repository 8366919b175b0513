/* Keeps the counts. When the process ends it prints them on stdout, as the rest of one row of a
 * table, and then the SCALING_LINES hottest cache lines. README.md gives the model. */
#include "counts.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LINE_BITS 18
#define LINE_SLOTS ((size_t)1 << LINE_BITS)
#define THREAD_SLOTS 4096

/* The model's one assumption: how long a cache line takes to move between cores. */
#define MOVE_NANOSECONDS 100.0

struct line {
    _Atomic uintptr_t address;
    _Atomic(const void *) code;
    uint64_t store_moves; /* These two are worked out at the end. */
    uint64_t load_moves;
    struct {
        _Atomic uint32_t stores;
        _Atomic uint32_t loads;
    } by_cpu[SIMULATED_CPUS];
};

static struct line lines[LINE_SLOTS];

static struct thread_counts {
    _Alignas(LINE_SIZE) uint64_t operations;
    uint64_t exclusive_calls;
    uint64_t exclusive_nanoseconds;
    uint64_t shared_calls;
} threads[THREAD_SLOTS];

static _Atomic size_t thread_count;
static THREAD_LOCAL struct thread_counts *own_counts;
static long faults_at_start;

static _Noreturn void give_up(const char *text) {
    dprintf(STDERR_FILENO, "scaling: %s\n", text);
    abort();
}

static struct thread_counts *counts_of_thread(void) {
    if (own_counts == NULL) {
        const size_t index = thread_count++;
        own_counts = &threads[index % THREAD_SLOTS];
        if (index >= THREAD_SLOTS)
            give_up("too many threads");
    }
    return own_counts;
}

int simulated_cpu(void) {
    return (int)((counts_of_thread() - threads) % SIMULATED_CPUS);
}

void count_operation(void) {
    counts_of_thread()->operations++;
}

static struct line *line_of(const volatile void *address) {
    const uintptr_t start = (uintptr_t)address / LINE_SIZE * LINE_SIZE;
    const size_t home = start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LINE_BITS);
    for (size_t probe = 0; probe < LINE_SLOTS; probe++) {
        struct line *const line = &lines[(home + probe) % LINE_SLOTS];
        uintptr_t seen = line->address;
        if ((seen == 0 && atomic_compare_exchange_strong(&line->address, &seen, start)) ||
            seen == start)
            return line;
    }
    give_up("too many cache lines");
}

void count_load(const volatile void *address) {
    line_of(address)->by_cpu[simulated_cpu()].loads++;
}

void count_store(const volatile void *address, const void *code) {
    struct line *const line = line_of(address);
    atomic_store_explicit(&line->code, code, memory_order_relaxed);
    line->by_cpu[simulated_cpu()].stores++;
}

/* Whether the kernel takes the write side of mmap_lock: the call may change the list of mappings.
 */
static bool is_exclusive(long number, uintptr_t advice) {
    enum { COLD = 20, POPULATE_WRITE = 23 };
    if (number == SYS_madvise)
        return advice != MADV_DONTNEED && advice != MADV_FREE &&
               (advice < COLD || advice > POPULATE_WRITE);
    return number == SYS_mmap || number == SYS_munmap || number == SYS_mprotect ||
           number == SYS_mremap;
}

static uint64_t thread_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

long counted_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                         uintptr_t e, long f) {
    if (number == SYS_sched_getaffinity) {
        for (size_t index = 0; index < SIMULATED_CPUS / 8; index++)
            ((unsigned char *)c)[index] = 0xff;
        return SIMULATED_CPUS / 8;
    }
    struct thread_counts *const own = counts_of_thread();
    if (!is_exclusive(number, c)) {
        own->shared_calls += number == SYS_madvise;
        return syscall(number, a, b, c, d, e, f);
    }
    const uint64_t start = thread_nanoseconds();
    const long result = syscall(number, a, b, c, d, e, f);
    own->exclusive_nanoseconds += thread_nanoseconds() - start;
    own->exclusive_calls++;
    return result;
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* The table is touched first, so that its page faults are not counted. */
__attribute__((constructor)) static void begin_counting(void) {
    for (size_t slot = 0; slot < LINE_SLOTS; slot++)
        *(volatile uint64_t *)&lines[slot].store_moves = 0;
    faults_at_start = page_faults();
}

static uint64_t least_of(uint64_t first, uint64_t second) {
    return first < second ? first : second;
}

/* A store by any but the line's main writer may take it away, and make that one fetch it back. A
 * reader loses its copy at most once for each store by another. */
static void bound_moves(struct line *line) {
    uint64_t stores = 0;
    uint64_t most = 0;
    for (size_t cpu = 0; cpu < SIMULATED_CPUS; cpu++) {
        stores += line->by_cpu[cpu].stores;
        most = line->by_cpu[cpu].stores > most ? line->by_cpu[cpu].stores : most;
    }
    line->store_moves = least_of(2 * (stores - most), stores);
    for (size_t cpu = 0; cpu < SIMULATED_CPUS; cpu++)
        line->load_moves += least_of(line->by_cpu[cpu].loads, stores - line->by_cpu[cpu].stores);
}

static uint64_t moves_of(const struct line *line) {
    return line->store_moves + line->load_moves;
}

static struct line *hottest_line(void) {
    struct line *hottest = lines;
    for (struct line *line = lines; line < lines + LINE_SLOTS; line++)
        if (moves_of(line) > moves_of(hottest))
            hottest = line;
    return hottest;
}

static void print_hottest_lines(long count, double millions) {
    for (struct line *line; count-- > 0 && moves_of(line = hottest_line()) != 0;) {
        printf("- %.0f by stores and %.0f by loads: ", (double)line->store_moves / millions,
               (double)line->load_moves / millions);
        print_name_of_line(line->address, (uintptr_t)line->code);
        printf("\n");
        line->store_moves = line->load_moves = 0;
    }
}

__attribute__((destructor)) static void print_counts(void) {
    const long faults = page_faults() - faults_at_start;
    struct thread_counts all = {0};
    for (size_t index = 0; index < thread_count; index++) {
        all.operations += threads[index].operations;
        all.exclusive_calls += threads[index].exclusive_calls;
        all.exclusive_nanoseconds += threads[index].exclusive_nanoseconds;
        all.shared_calls += threads[index].shared_calls;
    }
    if (all.operations == 0 || all.exclusive_calls == 0)
        give_up("Shale's calls were not counted");
    uint64_t store_moves = 0;
    uint64_t load_moves = 0;
    for (struct line *line = lines; line < lines + LINE_SLOTS; line++) {
        if (line->address != 0)
            bound_moves(line);
        store_moves += line->store_moves;
        load_moves += line->load_moves;
    }
    const double millions = (double)all.operations / 1e6;
    printf(" %.0f | %.0f | %.1f | %.1f | %.0f | %.0f | %.0f |\n", (double)store_moves / millions,
           (double)load_moves / millions, (double)all.exclusive_calls / millions,
           (double)all.shared_calls / millions, (double)faults / millions,
           millions * 1e9 / ((double)moves_of(hottest_line()) * MOVE_NANOSECONDS),
           millions * 1e9 / (double)all.exclusive_nanoseconds);
    const char *const wanted = getenv("SCALING_LINES");
    print_hottest_lines(wanted == NULL ? 0 : strtol(wanted, NULL, 10), millions);
    (void)fflush(stdout);
}

/* LLD ends this way. */
void _Exit(int status) {
    print_counts();
    for (;;)
        syscall(SYS_exit_group, status);
}
