/* The whole-heap verifier. It is part of subject.c, where the library's statics are in view. */

struct census {
    size_t reserved, resident, held; /* Bytes of units. */
    size_t slabs, spans, mappings;   /* Bytes of each. */
    size_t span_count, mapping_count;
    size_t blocks_out[CLASS_COUNT]; /* Of their slabs. */
    size_t dead_in_stacks;
};

static bool unit_is_free(struct leaf *leaf, size_t unit) {
    return units_in_view(leaf, VIEW_FREE, unit / 64) >> unit % 64 & 1;
}

static void verify_hints(struct leaf *leaf, size_t word) {
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const size_t run = true_hint(leaf, view, HINT_BOTTOM, word);
        size_t node = word;
        for (int level = HINT_BOTTOM; level >= 0; level--, node /= HINT_FANOUT)
            CHECK("free units can be found",
                  atomic_load(hint_at(leaf, view, (unsigned)level, node)) >= run);
    }
}

/* A slab or a large block starts at `unit`. */
static void verify_span(struct leaf *leaf, size_t unit, size_t size) {
    CHECK("page map", size != 0 && unit + size / UNIT <= LEAF_UNITS);
    for (size_t next = unit; next < unit + size / UNIT; next++) {
        const uint32_t entry = atomic_load(&leaf->entries[next]);
        CHECK("units have one holder", !unit_is_free(leaf, next));
        CHECK("page map", leaf->classes[next] == leaf->classes[unit]);
        if (leaf->classes[unit] != 0)
            CHECK("page map", entry == atomic_load(&leaf->entries[unit]));
        else
            CHECK("units have one holder", next == unit || entry_kind(entry) == ENTRY_NONE);
    }
}

static void verify_entry(struct census *census, struct leaf *leaf, size_t unit) {
    const uint32_t entry = atomic_load(&leaf->entries[unit]);
    const char *const address = unit_address(leaf, unit);
    CHECK("page map", (entry_kind(entry) == ENTRY_SLAB) == (leaf->classes[unit] != 0));
    CHECK("page map", entry_kind(entry) != ENTRY_MAPPING);
    if (entry_kind(entry) == ENTRY_SLAB) {
        struct slab *const slab = pool_at(&slab_pool, entry_value(entry));
        const uint64_t status = atomic_load(&slab->status);
        CHECK("page map", status_state(status) != SLAB_DEAD && address >= slab->base &&
                              address < slab->base + status_size(status));
    } else if (entry_kind(entry) == ENTRY_SPAN) {
        verify_span(leaf, unit, large_size(address));
        census->spans += large_size(address);
        census->span_count++;
    }
}

static void verify_word(struct census *census, struct leaf *leaf, size_t word) {
    const uint64_t unheld = units_in_view(leaf, VIEW_FREE, word);
    const uint64_t committed = units_word_with(leaf, word, UNIT_COMMITTED);
    const uint64_t resident = units_word_with(leaf, word, UNIT_RESIDENT);
    const uint64_t written = units_word_with(leaf, word, UNIT_WRITTEN);
    if (!span_layer_owns(unit_address(leaf, word * 64))) {
        CHECK("unit states", (unheld | committed | resident | written) == 0);
        return;
    }
    CHECK("unit states", (resident & ~committed) == 0 && (~unheld & ~(resident & written)) == 0);
    census->reserved += 64 * UNIT;
    census->resident += count_bits(resident) * UNIT;
    census->held += count_bits(~unheld) * UNIT;
    verify_hints(leaf, word);
    for (size_t bit = 0; bit < 64; bit++) {
        const char *const address = unit_address(leaf, word * 64 + bit);
        if (committed >> bit & 1)
            CHECK("unit states", model_is_committed(address, UNIT));
        verify_entry(census, leaf, word * 64 + bit);
    }
}

/* Marks the records of a stack, none of which may have been seen in any. Returns how many. */
static size_t mark_stack(struct stack *stack, struct pool *pool, uint8_t *marks, uint8_t mark) {
    size_t count = 0;
    for (uint32_t index = (uint32_t)atomic_load(&stack->head); index != 0; count++) {
        CHECK("record in one place", index <= pool_count(pool) && marks[index] == 0);
        marks[index] = mark;
        index = atomic_load(&link_of(pool, pool_at(pool, index))->next);
    }
    return count;
}

#define MARK_UNUSED UINT8_MAX

static uint8_t *mark_unused(struct pool *pool) {
    uint8_t *const marks = calloc(pool_count(pool) + 1, 1);
    CHECK("harness", marks != NULL);
    mark_stack(&pool->unused, pool, marks, MARK_UNUSED);
    return marks;
}

/* `mark` is the class of the stack that the slab is in, MARK_UNUSED, or 0. */
static void verify_slab(struct census *census, struct slab *slab, uint8_t mark) {
    const uint64_t status = atomic_load(&slab->status);
    if (status_state(status) == SLAB_DEAD) {
        CHECK("no record lost", mark != 0);
        census->dead_in_stacks += mark != MARK_UNUSED;
        return;
    }
    CHECK("slab states", status_state(status) != SLAB_HELD);
    CHECK("slab states", mark == (status_state(status) == SLAB_LISTED ? slab->size_class : 0));
    CHECK("slab states", status_class(status) == slab->size_class &&
                             slab->block_size == class_size(slab->size_class) &&
                             (size_t)slab->capacity * slab->block_size <= status_size(status));
    int32_t unused = 0;
    for (size_t word = 0; word * 64 < slab->capacity; word++) {
        const uint64_t bits = atomic_load(&slab->free[word]);
        CHECK("slab counts", (bits & ~bits_in_word(0, slab->capacity, word)) == 0);
        unused += (int32_t)count_bits(bits);
    }
    CHECK("slab counts", unused == status_free(status) && unused < slab->capacity);
    CHECK("free blocks can be found", mark != 0 || unused <= slab->capacity / 2);
    CHECK("page map", entry_of(slab->base) == make_entry(ENTRY_SLAB, slab->link.index) &&
                          class_of_address(slab->base) == slab->size_class);
    verify_span(leaf_of(slab->base), unit_of(slab->base), status_size(status));
    census->slabs += status_size(status);
    census->blocks_out[slab->size_class] += (size_t)(slab->capacity - unused);
}

static void verify_slabs(struct census *census) {
    uint8_t *const marks = mark_unused(&slab_pool);
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        for (uint8_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            if (mark_stack(&shards[shard].slabs[size_class], &slab_pool, marks, size_class) != 0)
                CHECK("free blocks can be found", atomic_load(&shards_in_use) >> shard & 1);
    for (uint32_t index = pool_count(&slab_pool); index > 0; index--)
        verify_slab(census, pool_at(&slab_pool, index), marks[index]);
    free(marks);
}

static void verify_mappings(struct census *census) {
    uint8_t *const marks = mark_unused(&mapping_pool);
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        const size_t size = counter_get(&mapping->size);
        CHECK("no record lost", (size == 0) == (marks[index] == MARK_UNUSED));
        CHECK("page map", size == 0 || mapping_size((void *)counter_get(&mapping->base)) == size);
        census->mappings += size;
        census->mapping_count += size != 0;
    }
    free(marks);
}

/* Strikes the cached blocks off the census. Returns whether any cache has an owner. */
static bool verify_caches(struct census *census) {
    uint8_t *const marks = mark_unused(&cache_pool);
    bool any_owned = false;
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--) {
        struct cache *const cache = pool_at(&cache_pool, index);
        CHECK("no record lost", cache_is_owned(cache) == (marks[index] == 0));
        any_owned |= cache_is_owned(cache);
        for (size_t size_class = 1; cache_is_owned(cache) && size_class < CLASS_COUNT; size_class++)
            census->blocks_out[size_class] -= cache_bin_count(cache, size_class);
    }
    free(marks);
    return any_owned;
}

/* Strikes a block of the program's off the census. */
static void verify_live_block(struct census *census, struct live_block block) {
    const size_t size_class = class_of_address(block.start);
    if (size_class != 0) {
        struct slab *const slab = slab_of_block(block.start, size_class);
        CHECK("live block is not free",
              slab_has_block_at(slab, block.start) && !slab_block_is_free(slab, block.start));
        census->blocks_out[size_class]--;
    } else {
        CHECK("live block is not free", large_size(block.start) == block.size);
        --*(span_layer_owns(block.start) ? &census->span_count : &census->mapping_count);
    }
}

static size_t pool_mapped_size(struct pool *pool) {
    size_t size = 0;
    for (size_t chunk = 0; chunk < POOL_CHUNKS; chunk++)
        if (atomic_load(&pool->chunks[chunk]) != NULL)
            size += round_up(pool->record_size * (POOL_FIRST_CHUNK << chunk), os_page_size());
    return size;
}

static size_t records_mapped_size(void) {
    size_t size = atomic_load(&spare_leaf) != NULL ? leaf_mapping_size() : 0;
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        size += leaf_mapping_size();
    return size + pool_mapped_size(&slab_pool) + pool_mapped_size(&cache_pool) +
           pool_mapped_size(&mapping_pool) + pool_mapped_size(&record_pool);
}

static void verify_totals(const struct census *census) {
    CHECK("no OS memory lost", model.reserved == census->reserved);
    CHECK("no OS memory lost", model.mapped == census->mappings + records_mapped_size());
    CHECK("totals", counter_get(&heap_usage.reserved) == census->reserved);
    CHECK("totals", counter_get(&heap_usage.footprint) == census->resident + census->mappings);
    CHECK("totals", counter_get(&heap_usage.mapped) == census->mappings);
    CHECK("totals", counter_get(&heap_usage.slabs) == census->slabs);
    CHECK("totals", counter_get(&heap_usage.spans) == census->held);
    CHECK("totals", counter_get(&dead_in_stacks.count) == census->dead_in_stacks);
}

void verify_heap(const struct live_block *live, size_t count) {
    struct census census = {0};
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf)) {
        CHECK("page map", leaf_of(unit_address(leaf, 0)) == leaf);
        for (size_t word = 0; word < LEAF_WORDS; word++)
            if (model_was_reserved(unit_address(leaf, word * 64)))
                verify_word(&census, leaf, word);
    }
    verify_slabs(&census);
    verify_mappings(&census);

    /* Caches keep their bins in spans that have no entry. */
    const bool any_cache = verify_caches(&census);
    CHECK("no unit lost", any_cache ? census.held >= census.slabs + census.spans
                                    : census.held == census.slabs + census.spans);
    for (size_t index = 0; index < count; index++)
        verify_live_block(&census, live[index]);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        CHECK("no block lost", census.blocks_out[size_class] == 0);
    CHECK("no block lost", census.span_count == 0 && census.mapping_count == 0);
    verify_totals(&census);
}

void verify_heap_is_empty(void) {
    verify_heap(NULL, 0);
    CHECK("all memory returned", model.reserved == 0 && counter_get(&heap_usage.footprint) == 0);
    size_t small = counter_get(&heap_usage.small);
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        small += counter_get(&shards[shard].unreported);
    CHECK("totals", small == 0);
    uint8_t *const marks = mark_unused(&record_pool);
    for (uint32_t index = pool_count(&record_pool); index > 0; index--)
        CHECK("no record lost", marks[index] == MARK_UNUSED);
    free(marks);
}
