/* Works out the statistics from the heap's own records, so that no other path pays for them. This
 * is all that the statistics and `shale stats` know of how the heap is laid out. */
#ifndef SHALE_OBSERVE_SURVEY_H
#define SHALE_OBSERVE_SURVEY_H

#include "shale.h"

#include "core/depot.h"
#include "core/slab.h"
#include "core/thread.h"
#include "observe/reader.h"
#include "os/counts.h"
#include "pages/usage.h"

/* Allocations that have failed for want of memory. */
INTERNAL counter refusal_count;

/* Where a heap's records are. */
struct survey_roots {
    const struct usage *usage;
    const struct pool *slabs;
    const struct pool *caches;
    const struct pool *batches;
    const _Atomic uint64_t *os_calls;
    const counter *refusals;
};

#define SURVEY_OWN_ROOTS                                                                           \
    {&heap_usage, slab_pools, &cache_pool, &batch_pool, os_call_counts, &refusal_count}

/* Differs between builds that cannot read each other's records. Raise the last term when a field
 * that survey.c reads moves, or changes its meaning, within a struct that keeps its size, or when a
 * size class changes: a core file lacks that table, so the reader uses its own. */
#define SURVEY_LAYOUT                                                                              \
    ((uint64_t)sizeof(struct cache) << 44 ^ (uint64_t)sizeof(struct slab) << 32 ^                  \
     sizeof(struct usage) << 20 ^ CLASS_COUNT << 10 ^ 2)

/* The figures mean nothing if the reader has failed. */
INTERNAL void survey_heap(struct reader *reader, const struct survey_roots *roots,
                          shale_statistics *statistics);

#endif
