/* What the programs made of scenarios share. `PROGRAM NAME` runs one and prints its figure, and
 * `PROGRAM --list` prints each name, its unit, the bound that the tests hold Shale to, if any, and
 * a description. */
#ifndef BENCH_SCENARIO_H
#define BENCH_SCENARIO_H

#include "blocks.h"

/* Live blocks are chained through their first word, so that no table adds to the figures. */
struct link {
    struct link *next;
};

/* Returns the newest of a chain of touched blocks that add up to `bytes`. */
static inline struct link *fill(size_t bytes, struct random *random, enum size_range range) {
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
static inline void release(struct link *chain, size_t spare_every) {
    for (size_t index = 1; chain != NULL; index++) {
        struct link *next = chain->next;
        if (spare_every == 0 || index % spare_every != 0) {
            free(chain);
        }
        chain = next;
    }
}

/* Threads that do one job each, report, and sleep until the process ends. */

enum { MOST_THREADS = 4000 };

static struct worker {
    struct thread thread;
    struct random random;
    struct link *chain;
} workers[MOST_THREADS];

static semaphore reported;
static semaphore started;
static semaphore never;

static inline void start_worker(size_t index, void (*job)(void *)) {
    workers[index].random.state = index + 1;
    thread_start(&workers[index].thread, job, &workers[index]);
}

static inline void report_and_park(void) {
    semaphore_post(&reported);
    semaphore_wait(&never);
}

static inline void await_reports(size_t count) {
    for (size_t index = 0; index < count; index++) {
        semaphore_wait(&reported);
    }
}

struct scenario {
    const char *name;
    double (*run)(void);
    const char *unit;
    const char *bound;
    const char *description;
};

static inline int choose_scenario(int argc, char **argv, const struct scenario *scenarios,
                                  size_t count) {
    semaphore_create(&reported, 0);
    semaphore_create(&started, 0);
    semaphore_create(&never, 0);
    const bool listing = argc == 2 && strcmp(argv[1], "--list") == 0;
    for (const struct scenario *each = scenarios; argc == 2 && each < scenarios + count; each++) {
        if (listing) {
            printf("%s\t%s\t%s\t%s\n", each->name, each->unit, each->bound, each->description);
        } else if (strcmp(argv[1], each->name) == 0) {
            printf("%.2f\n", each->run());
            return 0;
        }
    }
    if (!listing) {
        (void)fprintf(stderr, "usage: %s SCENARIO | --list\n", argv[0]);
    }
    return listing ? 0 : 2;
}

#endif
