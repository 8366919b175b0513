/* Keeps the counts, and prints them on stdout when the process ends: one row of a table, and with
 * SCALING_LINES=N in the environment the N hottest cache lines.
 *
 * An update is an atomic store or read-modify-write. Of a line's updates, those of the processor
 * that makes the most are "local", and the rest are "shared". Each shared update may take the line
 * away and make its usual holder fetch it back, so a line moves at most twice for each of them, and
 * at most once for each update. */
#include "counts.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINE_SIZE 64
#define LINE_BITS 18
#define LINE_SLOTS ((size_t)1 << LINE_BITS)
#define THREAD_SLOTS 4096

/* The model's one assumption: how long a cache line takes to move between cores. */
#define MOVE_NANOSECONDS 100.0

struct line {
    _Atomic uintptr_t address;
    _Atomic(const char *) where;
    _Atomic uint32_t updates[SIMULATED_CPUS];
    uint64_t total; /* These two are worked out at the end. */
    uint64_t shared;
};

static struct line lines[LINE_SLOTS];

static struct thread_counts {
    _Alignas(LINE_SIZE) uint64_t operations;
    uint64_t failed_swaps;
    uint64_t system_calls;
} threads[THREAD_SLOTS];

static _Atomic size_t thread_count;
static _Thread_local struct thread_counts *own_counts __attribute__((tls_model("initial-exec")));
static struct rusage usage_at_start;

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

void count_system_call(void) {
    counts_of_thread()->system_calls++;
}

bool count_swap(bool succeeded) {
    counts_of_thread()->failed_swaps += !succeeded;
    return succeeded;
}

void count_update(const volatile void *address, const char *where) {
    const uintptr_t start = (uintptr_t)address / LINE_SIZE * LINE_SIZE;
    const size_t home = start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LINE_BITS);
    for (size_t probe = 0; probe < LINE_SLOTS; probe++) {
        struct line *const line = &lines[(home + probe) % LINE_SLOTS];
        uintptr_t seen = line->address;
        if (seen == 0 && atomic_compare_exchange_strong(&line->address, &seen, start))
            seen = start;
        if (seen == start) {
            atomic_store_explicit(&line->where, where, memory_order_relaxed);
            line->updates[simulated_cpu()]++;
            return;
        }
    }
    give_up("too many cache lines");
}

/* The tables are touched first, so that their page faults are not counted. */
__attribute__((constructor)) static void begin_counting(void) {
    for (size_t slot = 0; slot < LINE_SLOTS; slot++)
        *(volatile uint64_t *)&lines[slot].total = 0;
    getrusage(RUSAGE_SELF, &usage_at_start);
}

/* Prints the variables of this library that overlap the line, from its symbol table. */
static bool print_variables_in(uintptr_t line) {
    Dl_info library;
    struct stat file;
    if (!dladdr((void *)line, &library))
        return false;
    const int descriptor = open(library.dli_fname, O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &file) != 0)
        give_up("cannot read the counting library");
    char *const image = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (image == MAP_FAILED)
        give_up("cannot map the counting library");
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)(image + header->e_shoff);
    const uintptr_t offset = line - (uintptr_t)library.dli_fbase;
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof(Elf64_Sym);
             i++) {
            const Elf64_Sym *const symbol = (const Elf64_Sym *)(image + table->sh_offset) + i;
            if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
                symbol->st_value < offset + LINE_SIZE &&
                symbol->st_value + symbol->st_size > offset)
                printf(" %s+%lu", image + sections[table->sh_link].sh_offset + symbol->st_name,
                       offset > symbol->st_value ? offset - symbol->st_value : 0);
        }
    }
    munmap(image, (size_t)file.st_size);
    close(descriptor);
    return true;
}

static uint64_t moves_of(const struct line *line) {
    return 2 * line->shared < line->total ? 2 * line->shared : line->total;
}

static struct line *hottest_line(void) {
    struct line *hottest = lines;
    for (struct line *line = lines; line < lines + LINE_SLOTS; line++)
        if (moves_of(line) > moves_of(hottest))
            hottest = line;
    return hottest;
}

static void print_hottest_lines(long count, double thousands) {
    for (struct line *line; count-- > 0 && (line = hottest_line())->shared != 0; line->shared = 0) {
        printf("    %8.3f moves, of %8.3f updates:", (double)moves_of(line) / thousands,
               (double)line->total / thousands);
        if (!print_variables_in(line->address))
            printf(" the line at %#lx, written by %s", line->address, line->where);
        printf("\n");
    }
}

static double seconds_of(const struct rusage *usage) {
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

__attribute__((destructor)) static void print_counts(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    struct thread_counts all = {0};
    for (size_t index = 0; index < thread_count; index++) {
        all.operations += threads[index].operations;
        all.failed_swaps += threads[index].failed_swaps;
        all.system_calls += threads[index].system_calls;
    }
    uint64_t total = 0;
    uint64_t shared = 0;
    for (struct line *line = lines; line < lines + LINE_SLOTS; line++) {
        uint64_t most = 0;
        for (size_t cpu = 0; line->address != 0 && cpu < SIMULATED_CPUS; cpu++) {
            line->total += line->updates[cpu];
            most = line->updates[cpu] > most ? line->updates[cpu] : most;
        }
        line->shared = line->total - most;
        total += line->total;
        shared += line->shared;
    }
    const double thousands = (double)all.operations / 1000;
    const double hottest = (double)moves_of(hottest_line()) / thousands;
    printf(" %8.1f %8.2f %8.2f %8.3f %8.4f %8.4f %8.3f %8.4f %9.0f\n", thousands / 1000,
           (double)(total - shared) / thousands, (double)shared / thousands, hottest,
           (double)all.failed_swaps / thousands, (double)all.system_calls / thousands,
           (double)(usage.ru_minflt - usage_at_start.ru_minflt) / thousands,
           (double)(usage.ru_nvcsw - usage_at_start.ru_nvcsw) / thousands,
           1e6 / (hottest * MOVE_NANOSECONDS));
    const char *const wanted = getenv("SCALING_LINES");
    print_hottest_lines(wanted == NULL ? 0 : strtol(wanted, NULL, 10), thousands);
    if (getenv("SCALING_RATE") != NULL)
        printf("    %.1f million operations for each second of CPU time, counting included\n",
               thousands / 1000 / (seconds_of(&usage) - seconds_of(&usage_at_start)));
    fflush(stdout);
}

/* LLD ends this way. */
void _Exit(int status) {
    print_counts();
    for (;;)
        syscall(SYS_exit_group, status);
}
