/* The small benchmarks. `bench_small NAME [PERCENT]` does that share of one benchmark's fixed work
 * and prints the seconds it took and its peak resident bytes; `bench_small --list` prints each
 * name, whether it is threaded, and a description. Threaded ones do fixed work per thread, with a
 * thread per processor. */
#include "blocks.h"

enum { MOST_THREADS = 64 };

static size_t thread_count(void) {
    const size_t processors = processor_count();
    if (processors < 2) {
        return 2;
    }
    return processors < MOST_THREADS ? processors : MOST_THREADS;
}

static void pair(size_t rounds) {
    for (size_t round = 0; round < rounds; round++) {
        free(allocate(64));
    }
}

/* A heap far larger than the processor's caches, freed in random order. */

enum { SCATTERED_BLOCKS = 400000 };

static uint32_t *shuffled_indices(size_t count) {
    uint32_t *indices = allocate(count * sizeof *indices);
    for (size_t index = 0; index < count; index++) {
        indices[index] = (uint32_t)index;
    }
    struct random random = {1};
    for (size_t left = count; left > 1; left--) {
        const size_t other = random_below(&random, left);
        const uint32_t moved = indices[other];
        indices[other] = indices[left - 1];
        indices[left - 1] = moved;
    }
    return indices;
}

static void mixed_at_random(size_t rounds) {
    void **blocks = allocate(SCATTERED_BLOCKS * sizeof *blocks);
    uint32_t *indices = shuffled_indices(SCATTERED_BLOCKS);
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t index = 0; index < SCATTERED_BLOCKS; index++) {
            blocks[index] = allocate(random_size(&random, TO_1_KIB));
        }
        for (size_t index = 0; index < SCATTERED_BLOCKS; index++) {
            free(blocks[indices[index]]);
        }
    }
    free(indices);
    free((void *)blocks);
}

/* Successors: each short-lived thread inherits a set of blocks, replaces them, and ends. */

struct estate {
    struct thread heir;
    struct random random;
    void *blocks[5000];
};

static void inherit(void *argument) {
    struct estate *estate = argument;
    struct random random = estate->random;
    replace_at_random(estate->blocks, COUNT(estate->blocks), 50000, &random, TO_1_KIB);
    estate->random = random;
}

static void successors(size_t rounds) {
    static struct estate estates[MOST_THREADS];
    const size_t count = thread_count();
    for (size_t index = 0; index < count; index++) {
        estates[index].random.state = index + 1;
        thread_start(&estates[index].heir, inherit, &estates[index]);
    }
    for (size_t round = 1; round <= rounds; round++) {
        for (struct estate *estate = estates; estate < estates + count; estate++) {
            thread_join(&estate->heir);
            if (round < rounds) {
                thread_start(&estate->heir, inherit, estate);
            } else {
                free_all(estate->blocks, COUNT(estate->blocks));
            }
        }
    }
}

/* False sharing: threads write to tiny blocks of their own. It is active if the allocator hands
 * one cache line to two threads, and passive if they reuse neighbours that they were given. */

struct writer {
    struct thread thread;
    void *gift;
    size_t rounds;
};

static void write_tiny_blocks(void *argument) {
    const struct writer *writer = argument;
    free(writer->gift);
    for (size_t round = writer->rounds; round > 0; round--) {
        void *block = allocate(8);
        volatile unsigned char *bytes = block;
        for (size_t step = 0; step < 1000; step++) {
            bytes[step % 8] = (unsigned char)(bytes[0] + 1);
        }
        free(block);
    }
}

static void run_writers(size_t rounds, bool with_gifts) {
    static struct writer writers[MOST_THREADS];
    const size_t count = thread_count();
    for (size_t index = 0; index < count; index++) {
        writers[index].gift = with_gifts ? allocate(8) : NULL;
        writers[index].rounds = rounds;
    }
    for (size_t index = 0; index < count; index++) {
        thread_start(&writers[index].thread, write_tiny_blocks, &writers[index]);
    }
    for (size_t index = 0; index < count; index++) {
        thread_join(&writers[index].thread);
    }
}

static void active_sharing(size_t rounds) {
    run_writers(rounds, false);
}

static void passive_sharing(size_t rounds) {
    run_writers(rounds, true);
}

/* Large buffers, of which eight are live at a time. */

static void churn_buffers(size_t rounds) {
    void *buffers[8] = {0};
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        void **slot = &buffers[random_below(&random, COUNT(buffers))];
        free(*slot);
        *slot = allocate_touched(5 * MIB + random_below(&random, 20 * MIB));
    }
    free_all(buffers, COUNT(buffers));
}

/* Growth by realloc: many strings by small appends, and a few vectors by halves. */

static void grow_strings(size_t rounds) {
    static void *strings[256];
    static size_t sizes[COUNT(strings)];
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        const size_t index = random_below(&random, COUNT(strings));
        if (sizes[index] > 4 * KIB) {
            free(strings[index]);
            strings[index] = NULL;
            sizes[index] = 0;
        }
        const size_t size = sizes[index] + 1 + random_below(&random, 64);
        strings[index] = grow_touched(strings[index], sizes[index], size);
        sizes[index] = size;
    }
    free_all(strings, COUNT(strings));
}

static void grow_vectors(size_t rounds) {
    for (size_t round = 0; round < rounds; round++) {
        void *vectors[4] = {0};
        for (size_t size = 0, next = 64; next <= 16 * MIB; size = next, next += next / 2) {
            for (size_t index = 0; index < COUNT(vectors); index++) {
                vectors[index] = grow_touched(vectors[index], size, next);
            }
        }
        free_all(vectors, COUNT(vectors));
    }
}

static const struct benchmark {
    const char *name;
    void (*run)(size_t rounds);
    size_t rounds;
    bool threaded;
    const char *description;
} benchmarks[] = {
    {"pair", pair, 100000000, false, "One block, allocated and freed"},
    {"mixed-random", mixed_at_random, 12, false, "400,000 mixed blocks, freed at random"},
    {"successors", successors, 400, true, "Blocks passed on to short-lived threads"},
    {"sharing-active", active_sharing, 500000, true, "Active false sharing"},
    {"sharing-passive", passive_sharing, 500000, true, "Passive false sharing"},
    {"buffers-5-25", churn_buffers, 1000, false, "Churn of 5 to 25 MiB buffers"},
    {"grow-strings", grow_strings, 20000000, false, "realloc by small appends, to 4 KiB"},
    {"grow-vectors", grow_vectors, 20, false, "realloc by halves, to 16 MiB"},
};

static int usage(void) {
    (void)fputs("usage: bench_small BENCHMARK [PERCENT] | --list\n", stderr);
    return 2;
}

static int run(const struct benchmark *benchmark, const char *share) {
    char *end = NULL;
    const double percent = strtod(share, &end);
    if (*end != '\0' || !(percent > 0 && percent <= 1e6)) {
        return usage();
    }
    const size_t rounds = (size_t)((double)benchmark->rounds * percent / 100);
    const double start = wall_seconds();
    benchmark->run(rounds > 0 ? rounds : 1);
    const double seconds = wall_seconds() - start;
    printf("%.4f %.0f\n", seconds, (double)memory_figures().peak_resident);
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        return usage();
    }
    const bool listing = strcmp(argv[1], "--list") == 0;
    for (size_t index = 0; index < COUNT(benchmarks); index++) {
        const struct benchmark *benchmark = &benchmarks[index];
        if (listing) {
            printf("%s\t%s\t%s\n", benchmark->name, benchmark->threaded ? "threaded" : "single",
                   benchmark->description);
        } else if (strcmp(argv[1], benchmark->name) == 0) {
            return run(benchmark, argc == 3 ? argv[2] : "100");
        }
    }
    return listing ? 0 : usage();
}
