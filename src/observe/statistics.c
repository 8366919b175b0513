/* Every read here is of an atomic word in memory that is never unmapped, so other threads carry on
 * meanwhile. The words are read at different moments, hence the saturating differences. */
#include "observe/statistics.h"

#include "api/start.h"
#include "core/slab.h"
#include "core/thread.h"
#include "os/counts.h"
#include "pages/units.h"
#include "pages/usage.h"

_Static_assert(CLASS_COUNT - 1 <= SHALE_MAX_CLASSES, "every class has a row");

/* A purger's pin lowers the count by twice the greatest capacity. */
static size_t free_blocks_in(uint64_t status) {
    const int32_t count = status_free(status);
    const int32_t unpinned = count <= -SLAB_MAX_BLOCKS ? count + 2 * SLAB_MAX_BLOCKS : count;
    return unpinned < 0 ? 0 : (size_t)unpinned;
}

/* Counts cached blocks as live for now. Returns the size of all slabs. */
static size_t survey_slabs(shale_statistics *statistics) {
    size_t total = 0;
    for (uint32_t index = pool_count(&slab_pool); index > 0; index--) {
        struct slab *const slab = pool_at(&slab_pool, index);
        const uint64_t status = atomic_load_explicit(&slab->status, memory_order_relaxed);
        if (status_state(status) == SLAB_DEAD)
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

/* Returns the size of the spans that hold the caches' bins. */
static size_t survey_caches(shale_statistics *statistics) {
    size_t total = 0;
    statistics->peak_threads = pool_count(&cache_pool);
    for (uint32_t index = (uint32_t)statistics->peak_threads; index > 0; index--) {
        struct cache *const cache = pool_at(&cache_pool, index);
        if (!cache_is_owned(cache))
            continue;
        statistics->threads++;
        total += atomic_load_explicit(&cache->slot_count, memory_order_relaxed) * sizeof(void *);
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            statistics->classes[size_class - 1].cached_blocks += cache_bin_count(cache, size_class);
    }
    return total;
}

/* Returns the size of the units in use. */
static size_t survey_units(shale_statistics *statistics) {
    size_t total = 0;
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf)) {
        for (size_t granule = 0; granule < LEAF_SIZE / GRANULE; granule++) {
            if (!atomic_load_explicit(&leaf->reserved[granule], memory_order_relaxed))
                continue;
            statistics->reserved_bytes += GRANULE;
            const size_t first = granule * GRANULE_UNITS / 64;
            for (size_t word = first; word < first + GRANULE_UNITS / 64; word++) {
                const uint64_t unheld = units_in_view(leaf, VIEW_FREE, word);
                const uint64_t resident = units_word_with(leaf, word, UNIT_RESIDENT);
                const uint64_t committed = units_word_with(leaf, word, UNIT_COMMITTED);
                statistics->committed_bytes += count_bits(committed) * UNIT;
                statistics->retained_bytes += count_bits(resident & unheld) * UNIT;
                total += count_bits(resident & ~unheld) * UNIT;
            }
        }
    }
    return total;
}

void statistics_gather(shale_statistics *statistics) {
    heap_start();
    memset(statistics, 0, sizeof *statistics);
    statistics->class_count = CLASS_COUNT - 1;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        statistics->classes[size_class - 1].block_size = class_size(size_class);

    const size_t mapped = counter_get_or_zero(&heap_usage.mapped);
    const size_t spans = survey_units(statistics);
    const size_t slabs = survey_slabs(statistics);
    statistics->large_bytes = excess(spans, slabs + survey_caches(statistics)) + mapped;
    statistics->live_bytes = statistics->large_bytes;
    for (size_t index = 0; index < statistics->class_count; index++) {
        shale_class_statistics *const row = &statistics->classes[index];
        row->cached_blocks = smaller(row->cached_blocks, row->live_blocks);
        row->live_blocks -= row->cached_blocks;
        statistics->live_bytes += row->live_blocks * row->block_size;
        statistics->cached_bytes += row->cached_blocks * row->block_size;
    }
    statistics->footprint_bytes = larger(spans, slabs) + statistics->retained_bytes + mapped;
    statistics->peak_bytes = larger(counter_get(&heap_usage.peak), statistics->footprint_bytes);
    statistics->committed_bytes =
        larger(statistics->committed_bytes + mapped, statistics->footprint_bytes);
    statistics->reserved_bytes =
        larger(statistics->reserved_bytes + mapped, statistics->committed_bytes);

    statistics->map_calls = os_call_count(OS_CALL_MAP);
    statistics->commit_calls = os_call_count(OS_CALL_COMMIT);
    statistics->purge_calls = os_call_count(OS_CALL_PURGE);
    statistics->unmap_calls = os_call_count(OS_CALL_UNMAP);
}

size_t shale_stats(shale_statistics *statistics, size_t size) {
    shale_statistics whole;
    const size_t known = smaller(size, sizeof whole);
    if (statistics == NULL)
        return 0;
    statistics_gather(&whole);
    memcpy(statistics, &whole, known);
    memset((char *)statistics + known, 0, size - known);
    return known;
}
