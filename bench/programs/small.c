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

static void loop(size_t rounds) {
    for (size_t round = 0; round < rounds; round++) {
        void *blocks[16];
        for (size_t index = 0; index < COUNT(blocks); index++) {
            blocks[index] = allocate(16 + 24 * ((index + round) % 8));
        }
        free_all(blocks, COUNT(blocks));
    }
}

static void replace(size_t rounds) {
    static void *blocks[2000];
    struct random random = {1};
    replace_at_random(blocks, COUNT(blocks), rounds, &random, TO_1_KIB);
    free_all(blocks, COUNT(blocks));
}

/* Allocating many blocks, then freeing them all. */

enum order { IN_ORDER, IN_REVERSE, AT_RANDOM };
enum { EQUAL_BLOCKS = 4000, MIXED_BLOCKS = 400000 };

static uint32_t *make_order(size_t count, enum order order) {
    uint32_t *indices = allocate(count * sizeof *indices);
    for (size_t index = 0; index < count; index++) {
        indices[index] = (uint32_t)(order == IN_REVERSE ? count - 1 - index : index);
    }
    struct random random = {1};
    for (size_t left = count; order == AT_RANDOM && left > 1; left--) {
        const size_t other = random_below(&random, left);
        const uint32_t moved = indices[other];
        indices[other] = indices[left - 1];
        indices[left - 1] = moved;
    }
    return indices;
}

/* Equal blocks change size from one round to the next, so that no one size class decides. */
static void allocate_then_free(size_t rounds, size_t count, enum order order) {
    void **blocks = allocate(count * sizeof *blocks);
    uint32_t *indices = make_order(count, order);
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        const size_t equal_size = (size_t)16 << round % 4;
        for (size_t index = 0; index < count; index++) {
            blocks[index] =
                allocate(count == EQUAL_BLOCKS ? equal_size : random_size(&random, TO_1_KIB));
        }
        for (size_t index = 0; index < count; index++) {
            free(blocks[indices[index]]);
        }
    }
    free(indices);
    free((void *)blocks);
}

static void equal_in_order(size_t rounds) {
    allocate_then_free(rounds, EQUAL_BLOCKS, IN_ORDER);
}

static void equal_in_reverse(size_t rounds) {
    allocate_then_free(rounds, EQUAL_BLOCKS, IN_REVERSE);
}

static void equal_at_random(size_t rounds) {
    allocate_then_free(rounds, EQUAL_BLOCKS, AT_RANDOM);
}

static void mixed_in_order(size_t rounds) {
    allocate_then_free(rounds, MIXED_BLOCKS, IN_ORDER);
}

static void mixed_in_reverse(size_t rounds) {
    allocate_then_free(rounds, MIXED_BLOCKS, IN_REVERSE);
}

static void mixed_at_random(size_t rounds) {
    allocate_then_free(rounds, MIXED_BLOCKS, AT_RANDOM);
}

/* Producer and consumer: blocks cross in batches, so that the queue itself costs little. */

enum { BATCHES = 8, BATCH_BLOCKS = 4096 };

struct queue {
    struct thread producer;
    struct thread consumer;
    semaphore filled;
    semaphore emptied;
    size_t rounds;
    void *batches[BATCHES][BATCH_BLOCKS];
};

static void produce(void *argument) {
    struct queue *queue = argument;
    struct random random = {1};
    for (size_t round = 0; round < queue->rounds; round++) {
        semaphore_wait(&queue->emptied);
        for (size_t index = 0; index < BATCH_BLOCKS; index++) {
            queue->batches[round % BATCHES][index] = allocate(random_size(&random, TO_256_BYTES));
        }
        semaphore_post(&queue->filled);
    }
}

static void consume(void *argument) {
    struct queue *queue = argument;
    for (size_t round = 0; round < queue->rounds; round++) {
        semaphore_wait(&queue->filled);
        for (size_t index = 0; index < BATCH_BLOCKS; index++) {
            char *block = queue->batches[round % BATCHES][index];
            require(*block == 1, "read back a block");
            free(block);
        }
        semaphore_post(&queue->emptied);
    }
}

static void producer_consumer(size_t rounds) {
    static struct queue queues[MOST_THREADS / 2];
    const size_t count = thread_count() / 2;
    for (struct queue *queue = queues; queue < queues + count; queue++) {
        queue->rounds = rounds;
        semaphore_create(&queue->filled, 0);
        semaphore_create(&queue->emptied, BATCHES);
        thread_start(&queue->producer, produce, queue);
        thread_start(&queue->consumer, consume, queue);
    }
    for (const struct queue *queue = queues; queue < queues + count; queue++) {
        thread_join(&queue->producer);
        thread_join(&queue->consumer);
    }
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

static void churn_buffers(size_t rounds, size_t least, size_t most) {
    void *buffers[8] = {0};
    struct random random = {1};
    for (size_t round = 0; round < rounds; round++) {
        void **slot = &buffers[random_below(&random, COUNT(buffers))];
        free(*slot);
        *slot = allocate_touched(least + random_below(&random, most - least));
    }
    free_all(buffers, COUNT(buffers));
}

static void buffers_1_to_32(size_t rounds) {
    churn_buffers(rounds, MIB, 32 * MIB);
}

static void buffers_5_to_25(size_t rounds) {
    churn_buffers(rounds, 5 * MIB, 25 * MIB);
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
    {"loop", loop, 4000000, false, "16 small blocks, allocated and freed"},
    {"replace", replace, 40000000, false, "2,000 mixed blocks, replaced at random"},
    {"equal-order", equal_in_order, 12000, false, "4,000 equal blocks, freed in order"},
    {"equal-reverse", equal_in_reverse, 12000, false, "4,000 equal blocks, freed in reverse"},
    {"equal-random", equal_at_random, 12000, false, "4,000 equal blocks, freed at random"},
    {"mixed-order", mixed_in_order, 20, false, "400,000 mixed blocks, freed in order"},
    {"mixed-reverse", mixed_in_reverse, 20, false, "400,000 mixed blocks, freed in reverse"},
    {"mixed-random", mixed_at_random, 12, false, "400,000 mixed blocks, freed at random"},
    {"producer-consumer", producer_consumer, 3000, true, "Producer and consumer"},
    {"successors", successors, 400, true, "Blocks passed on to short-lived threads"},
    {"sharing-active", active_sharing, 500000, true, "Active false sharing"},
    {"sharing-passive", passive_sharing, 500000, true, "Passive false sharing"},
    {"buffers-1-32", buffers_1_to_32, 1000, false, "Churn of 1 to 32 MiB buffers"},
    {"buffers-5-25", buffers_5_to_25, 1000, false, "Churn of 5 to 25 MiB buffers"},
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
