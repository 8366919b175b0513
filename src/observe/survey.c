/* Every read here is of a word in memory that is never unmapped, so the heap's threads carry on
 * meanwhile. The words are read at different moments, hence the saturating differences. */
#include "observe/survey.h"

_Static_assert(CLASS_COUNT - 1 <= SHALE_MAX_CLASSES, "every class has a row");

/* As counter_get_or_zero. */
static size_t read_total(struct reader *reader, const counter *total) {
    const size_t value = READ_FIELD(reader, *total);
    return value > PTRDIFF_MAX ? 0 : value;
}

/* A purger's pin lowers the count by twice the greatest capacity. */
static size_t free_blocks_in(uint64_t status) {
    const int32_t count = status_free(status);
    const int32_t unpinned = count <= -SLAB_MAX_BLOCKS ? count + 2 * SLAB_MAX_BLOCKS : count;
    return unpinned < 0 ? 0 : (size_t)unpinned;
}

/* Counts cached blocks as live for now. Returns the size of all slabs. */
static size_t survey_slabs(struct reader *reader, const struct pool *pool,
                           shale_statistics *statistics) {
    size_t total = 0;
    for (uint64_t index = READ_FIELD(reader, pool->count); index > 0 && !reader->failed; index--) {
        const struct slab *const slab = reader_record(reader, pool, index, sizeof *slab);
        const uint64_t status = READ_FIELD(reader, slab->status);
        if (status_state(status) == SLAB_DEAD || status_class(status) - 1 >= CLASS_COUNT - 1)
            continue;
        shale_class_statistics *const row = &statistics->classes[status_class(status) - 1];
        const size_t capacity = smaller(status_size(status) / row->block_size, SLAB_MAX_BLOCKS);
        const size_t free_blocks = smaller(free_blocks_in(status), capacity);
        row->live_blocks += capacity - free_blocks;
        row->slab_bytes += status_size(status);
        statistics->slab_free_bytes += free_blocks * row->block_size;
        total += status_size(status);
    }
    return total;
}

/* Wrong by at most the bin's capacity while its owner is busy. */
static size_t blocks_in_bin(struct reader *reader, const struct cache *cache, size_t size_class) {
    const uint64_t top = READ_FIELD(reader, cache->tops[size_class]);
    const uint64_t end = READ_FIELD(reader, cache->ends[size_class]);
    return excess(READ_FIELD(reader, cache->uses[size_class].capacity),
                  (end - top) / sizeof(void *));
}

/* Returns the size of the spans that hold the caches' bins. */
static size_t survey_caches(struct reader *reader, const struct pool *pool,
                            shale_statistics *statistics) {
    size_t total = 0;
    statistics->peak_threads = READ_FIELD(reader, pool->count);
    for (uint64_t index = statistics->peak_threads; index > 0 && !reader->failed; index--) {
        const struct cache *const cache = reader_record(reader, pool, index, sizeof *cache);
        if (READ_FIELD(reader, cache->tenure) % 2 == 0) /* As in cache_is_owned. */
            continue;
        statistics->threads++;
        total += READ_FIELD(reader, cache->slot_count) * sizeof(void *);
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            statistics->classes[size_class - 1].cached_blocks +=
                blocks_in_bin(reader, cache, size_class);
    }
    return total;
}

void survey_heap(struct reader *reader, const struct survey_roots *roots,
                 shale_statistics *statistics) {
    memset(statistics, 0, sizeof *statistics);
    statistics->class_count = CLASS_COUNT - 1;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        statistics->classes[size_class - 1].block_size =
            larger(READ_FIELD(reader, roots->class_sizes[size_class]), MIN_ALIGNMENT);

    const struct usage *const usage = roots->usage;
    const size_t mapped = read_total(reader, &usage->mapped);
    const size_t spans = read_total(reader, &usage->spans);
    const size_t slabs = survey_slabs(reader, roots->slabs, statistics);
    const size_t bins = survey_caches(reader, roots->caches, statistics);
    statistics->large_bytes = excess(spans, slabs + bins) + mapped;
    statistics->live_bytes = statistics->large_bytes;
    for (size_t index = 0; index < statistics->class_count; index++) {
        shale_class_statistics *const row = &statistics->classes[index];
        row->cached_blocks = smaller(row->cached_blocks, row->live_blocks);
        row->live_blocks -= row->cached_blocks;
        statistics->live_bytes += row->live_blocks * row->block_size;
        statistics->cached_bytes += row->cached_blocks * row->block_size;
    }
    const size_t in_use = larger(spans, slabs) + mapped;
    statistics->retained_bytes = excess(read_total(reader, &usage->footprint), in_use);
    statistics->footprint_bytes = in_use + statistics->retained_bytes;
    statistics->peak_bytes = larger(read_total(reader, &usage->peak), statistics->footprint_bytes);
    statistics->committed_bytes = statistics->footprint_bytes;
    statistics->reserved_bytes =
        larger(read_total(reader, &usage->reserved) + mapped, statistics->committed_bytes);

    statistics->map_calls = READ_FIELD(reader, roots->os_calls[OS_CALL_MAP]);
    statistics->commit_calls = READ_FIELD(reader, roots->os_calls[OS_CALL_COMMIT]);
    statistics->purge_calls = READ_FIELD(reader, roots->os_calls[OS_CALL_PURGE]);
    statistics->unmap_calls = READ_FIELD(reader, roots->os_calls[OS_CALL_UNMAP]);
}
