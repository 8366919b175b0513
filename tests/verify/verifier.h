/* The whole-heap verifier. It is part of subject.c, where the library's statics are in view. */
#include "verifier_pages.h"

static void verify_slab_units(struct slab *slab, uint64_t status) {
    const size_t size_class = status_class(status);
    const struct size_class *const shape = &size_classes[size_class];
    for (size_t unit = 0; unit < shape->units; unit++) {
        const char *const address = slab->base + unit * UNIT;
        const size_t bin = bin_of_address(address);
        CHECK("page map", is_in_reservation(address) && slab_at(address) == slab);
        CHECK("page map", class_of_address(address) == (size_class < SMALL_END ? size_class : 0));
        CHECK("entries", entry_kind(entry_of(address)) == size_class);
        CHECK("uncacheable only while draining",
              bin != 0 || size_class >= SMALL_END || (status & STATUS_DRAINING) != 0);
    }
    const uint64_t purged = purged_pages(slab_units(slab->base, size_class));
    CHECK("slab states", purged == 0 || (status & STATUS_SWEPT) != 0);
    for (size_t number = 0; purged != 0 && number < shape->capacity; number++) {
        const size_t first = number * shape->size / PAGE;
        const size_t last = ((number + 1) * shape->size - 1) / PAGE;
        CHECK("purged pages are free",
              slab_block_is_free(slab, number) || (purged & bit_run(first, last - first + 1)) == 0);
    }
}

/* At the limit, a slab with a free block on a purged page may be left out of the stacks. */
static bool is_shelved(struct slab *slab, uint64_t status) {
    return model.has_had_limit && purged_pages(slab_units(slab->base, status_class(status))) != 0;
}

/* `mark` is the class of the stack that the slab is in, MARK_UNUSED, or 0. */
static void verify_slab(struct census *census, struct slab *slab, size_t mark) {
    const uint64_t status = atomic_load(&slab->status);
    if (status_state(status) == SLAB_DEAD) {
        CHECK("no record lost", mark != 0);
        census->dead_in_stacks += mark != MARK_UNUSED;
        return;
    }
    const size_t size_class = status_class(status);
    CHECK("slab states", status_state(status) != SLAB_HELD && size_class - 1 < CLASS_COUNT - 1);
    CHECK("slab states", mark == (status_state(status) == SLAB_LISTED ? size_class : 0));
    const struct size_class *const shape = &size_classes[size_class];
    size_t unused = 0;
    for (size_t word = 0; word < slab_words(size_class); word++) {
        const uint64_t bits = atomic_load(&slab->free[word]);
        CHECK("slab counts", (bits & ~bits_in_word(0, shape->capacity, word)) == 0);
        unused += count_bits(bits);
    }
    CHECK("slab counts", (int32_t)unused == status_free(status) && unused < shape->capacity);
    CHECK("free blocks can be found",
          mark != 0 || unused <= shape->capacity / 16 || is_shelved(slab, status));
    verify_slab_units(slab, status);
    const size_t out = shape->capacity - unused;
    census->slabs += shape->units * UNIT;
    census->blocks_out[size_class] += out;
    *(class_is_middling(size_class) ? &census->middling : &census->small) += out * shape->size;
}

static void verify_slabs(struct census *census, struct pool *pool) {
    uint16_t *const marks = mark_unused(pool);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        if (slab_pool_for(size_class) != pool)
            continue;
        for (size_t shard = 0; shard < SHARD_COUNT; shard++)
            if (mark_stack(&shards[shard].slabs[size_class], pool, marks, size_class) != 0)
                CHECK("free blocks can be found", atomic_load(&shards_in_use) >> shard & 1);
        for (size_t band = 0; band < ASIDE_COUNT; band++)
            mark_stack(&set_aside[band].slabs[size_class], pool, marks, size_class);
    }
    for (uint32_t index = pool_count(pool); index > 0; index--)
        verify_slab(census, pool_at(pool, index), marks[index]);
    free(marks);
}

/* Every block that the program or a cache has. */
static struct live_block all_blocks[1 << 15];
static size_t all_blocks_count;

/* Strikes a block off the census. `state` is what its entry must say, if it has one. */
static void verify_block(struct census *census, void *block, size_t size, uint32_t state) {
    CHECK("harness", all_blocks_count < COUNT_OF(all_blocks));
    all_blocks[all_blocks_count++] = (struct live_block){block, size};
    if (!is_in_reservation(block)) {
        CHECK("mapping table", state == ENTRY_LIVE && mapping_size(block) == size);
        census->mapping_count--;
        return;
    }
    struct slab *const slab = slab_at(block);
    const size_t size_class = slab == NULL ? 0 : status_class(atomic_load(&slab->status));
    if (slab != NULL) {
        const size_t number = slab_block_number(slab, size_class, block);
        CHECK("a block in use is not free", class_size(size_class) == size &&
                                                number < size_classes[size_class].capacity &&
                                                !slab_block_is_free(slab, number));
        census->blocks_out[size_class]--;
    }
    if (slab == NULL || class_is_middling(size_class)) {
        const uint32_t entry = entry_of(block);
        CHECK("entries",
              entry == (make_entry(block, entry_kind(entry)) | state) && entry_size(entry) == size);
        census->entries--;
    }
}

static void verify_bin(struct census *census, struct cache *cache, size_t bin) {
    const size_t capacity = bin_capacity(cache, bin);
    const size_t count = bin_count(cache, bin);
    void **const array = bin_array(cache, bin);
    CHECK("bins", count <= capacity && capacity <= BIN_DEEP_BLOCKS && array[0] == NULL);
    if (capacity != 0) {
        const size_t size = class_size(class_of_array(capacity + 1));
        CHECK("bins", (capacity + 1) * sizeof *array <= size);
        verify_block(census, (void *)array, size, 0);
    }
    for (size_t index = 1; index <= count; index++)
        verify_block(census, array[index], class_size(bin), ENTRY_CACHED);
}

static void verify_cache(struct census *census, struct cache *cache) {
    size_t bytes = 0;
    for (size_t bin = 0; bin < BIN_COUNT; bin++) {
        verify_bin(census, cache, bin);
        bytes += bin_capacity(cache, bin) * class_size(bin);
    }
    CHECK("cache budget", bytes == cache->capacity_bytes && bytes <= cache->allowance &&
                              bytes <= CACHE_UNGRANTED + cache->granted);
    CHECK("cache budget", cache_is_owned(cache) || (bytes == 0 && cache->granted == 0));
    CHECK("totals", cache_is_owned(cache) || cache->visit.small == 0);
    CHECK("bins", cache->near_number == UINTPTR_MAX || cache->near->number == cache->near_number);
    census->unreported += cache->visit.small;
}

static void verify_caches(struct census *census) {
    uint16_t *const marks = mark_unused(&cache_pool);
    size_t granted = 0;
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--) {
        struct cache *const cache = pool_at(&cache_pool, index);
        CHECK("no record lost", cache_is_owned(cache) == (marks[index] == 0));
        verify_cache(census, cache);
        granted += cache->granted;
    }
    CHECK("cache budget", counter_get(&all_caches.granted) == granted);
    static const struct cache untouched = {.near_number = UINTPTR_MAX};
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): static. */
    CHECK("nobody writes to the empty cache", !memcmp(&empty_cache, &untouched, sizeof untouched));
    free(marks);
}

static int by_address(const void *left, const void *right) {
    const struct live_block *const a = left;
    const struct live_block *const b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void verify_statistics(const struct census *census) {
    shale_statistics statistics;
    statistics_gather(&statistics);
    CHECK("statistics", statistics.footprint_bytes == counter_get(&heap_usage.footprint));
    CHECK("statistics", statistics.committed_bytes == census->committed + census->mappings);
    CHECK("statistics", statistics.reserved_bytes == census->reserved + census->mappings);
}

void verify_heap(const struct live_block *live, size_t count) {
    struct census census = {0};
    all_blocks_count = 0;
    verify_page_map(&census);
    verify_mappings(&census);
    for (size_t pool = 0; pool < SLAB_POOLS; pool++)
        verify_slabs(&census, &slab_pools[pool]);
    CHECK("no unit lost", census.slab_units == census.slabs);
    verify_caches(&census);
    for (size_t index = 0; index < count; index++)
        verify_block(&census, live[index].start, live[index].size, ENTRY_LIVE);

    qsort(all_blocks, all_blocks_count, sizeof *all_blocks, by_address);
    for (const struct live_block *next = all_blocks + 1; next < all_blocks + all_blocks_count;
         next++)
        CHECK("no block handed out twice", next[-1].start + next[-1].size <= next->start);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        CHECK("no block lost", census.blocks_out[size_class] == 0);
    CHECK("no block lost", census.entries == 0 && census.mapping_count == 0);
    verify_totals(&census);
    verify_statistics(&census);
}

/* A trim leaves only the reservations that the OS would decommit in part. */
void verify_heap_is_empty(void) {
    verify_heap(NULL, 0);
    CHECK("all memory returned", counter_get(&heap_usage.footprint) == 0);
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        for (struct units range = {leaf, 0, 0}; next_reservation(&range);)
            CHECK("all memory returned",
                  units_size_with(range, UNIT_COMMITTED) % units_size(range) != 0);
    uint16_t *const marks = mark_unused(&record_pool);
    for (uint32_t index = pool_count(&record_pool); index > 0; index--)
        CHECK("no record lost", marks[index] == MARK_UNUSED);
    free(marks);
}
