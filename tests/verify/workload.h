/* Random calls on the public API, each checked against a shadow model of the live blocks. Threads
 * share the model's slots, so blocks pass between them. */
#ifndef VERIFY_WORKLOAD_H
#define VERIFY_WORKLOAD_H

#include "checks.h"

#define SLOT_LIMIT 2048

struct workload {
    size_t slots;
    size_t burst;     /* The most slots that one action fills or empties. */
    size_t sizes[6];  /* Up to the first 0. With none, sizes are of every magnitude. */
    size_t alignment; /* If set, half of the blocks ask for it. */
    bool always_aligned;
    size_t magnitudes; /* If set, sizes are below 2 to this power. */

    const char *settings[2]; /* A name and a value. */
    size_t limit;
    size_t refuse_one_in;
    bool hooked; /* A hook allocates and frees whenever pages go. */

    /* How often each action is chosen. */
    unsigned fill, empty, resize, trim, exhaust, wait, ask_owner, configure;
    unsigned watch, fork, read_clock, read_statistics, use_arena, use_records, use_shards;
};

/* Every action on blocks, at every size. */
extern const struct workload mixed_workload;

/* Called before any thread starts, and before any other action. */
void workload_begin(const struct workload *workload);

void workload_act(const struct workload *workload, struct choices *choices);

/* The next two need every thread to be outside the allocator. */
void workload_verify(void);

/* Shows that memory of each kind can be had, and frees every block. If `whole`, no thread was
 * stopped, and the heap must then give everything back. */
void workload_finish(bool whole);

#endif
