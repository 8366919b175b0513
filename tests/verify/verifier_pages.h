/* The verifier's walk over the page layer: units, granules, hints, mappings and totals. */

struct census {
    size_t reserved, committed, backed, purged; /* Bytes. */
    size_t slab_units, slabs, spans, mappings;  /* Bytes. The first is by the page map. */
    size_t small, middling;                     /* Bytes of blocks out of their slabs. */
    size_t entries, mapping_count;              /* Of live and cached blocks. */
    size_t blocks_out[CLASS_COUNT];
    size_t dead_in_stacks;
    size_t unreported; /* Small bytes in the caches' visits. */
};

static bool unit_is(struct leaf *leaf, size_t unit, enum unit_state state) {
    return granule_at(leaf, unit) != NULL &&
           (atomic_load(units_word(leaf, unit / 64, state)) >> unit % 64 & 1) != 0;
}

/* The longest run for which a search would come down to this unit's granule. */
static size_t hint_for(struct leaf *leaf, enum view view, size_t unit) {
    size_t node = HINT_FIRST_BOTTOM + unit / GRANULE_UNITS;
    size_t hint = atomic_load(&leaf->hints[node][view]);
    while (node != 0) {
        node = (node - 1) / HINT_FANOUT;
        hint = smaller(hint, atomic_load(&leaf->hints[node][view]));
    }
    return hint == HINT_ENDLESS ? SIZE_MAX : hint;
}

/* A claim changes no hint, so any part of a run must be found too. */
static void verify_hints_of_run(struct leaf *leaf, enum view view, size_t first, size_t end) {
    for (; first < end; first = round_up(first + 1, GRANULE_UNITS)) {
        size_t best = 0;
        for (size_t next = first; next < end && best != SIZE_MAX;) {
            best = larger(best, hint_for(leaf, view, next));
            next = smaller(round_up(next + 1, GRANULE_UNITS), end);
            CHECK("free units can be found", next - first <= best);
        }
    }
}

static void verify_hints(struct units range, enum view view) {
    size_t first = range.first;
    bool has_idle = false;
    for (size_t unit = range.first; unit <= range.end; unit++) {
        const bool unheld = unit < range.end && unit_is(range.leaf, unit, UNIT_FREE);
        const bool idle = unheld && unit_is(range.leaf, unit, UNIT_BACKED);
        const bool in_view = view == VIEW_BACKED ? idle : unheld;
        if (!in_view || (view == VIEW_PURGEABLE && unit % GRANULE_UNITS == 0)) {
            if (view != VIEW_PURGEABLE || has_idle)
                verify_hints_of_run(range.leaf, view, first, unit);
            first = unit + !in_view;
            has_idle = false;
        }
        has_idle |= idle;
    }
}

/* `touched` has a bit for each PAGE of the unit that has real memory behind it. */
static void verify_unit_states(struct census *census, struct leaf *leaf, size_t unit,
                               unsigned touched) {
    const char *const address = unit_address(leaf, unit);
    const bool committed = unit_is(leaf, unit, UNIT_COMMITTED);
    const bool backed = unit_is(leaf, unit, UNIT_BACKED);
    const bool written = unit_is(leaf, unit, UNIT_WRITTEN);
    const unsigned purged = atomic_load(&granule_at(leaf, unit)->purged[unit % GRANULE_UNITS]);
    const bool shares_page = model.page_size > UNIT;
    CHECK("unit states", unit_is(leaf, unit, UNIT_FREE) || (backed && written));
    CHECK("unit states", committed || !backed);
    CHECK("unit states", model_is_committed(address, UNIT) ? committed || shares_page : !committed);
    CHECK("purged pages are free", purged == 0 || slab_at(address) != NULL);
    if (!model.has_kept)
        CHECK("memory goes back", (touched & (backed || shares_page ? purged : ~0U)) == 0);
    for (size_t page = 0; !written && touched >> page != 0; page++)
        CHECK("unwritten units are zero",
              !(touched >> page & 1) || *(const uint64_t *)(address + page * PAGE) == 0);
    census->committed += committed * UNIT;
    census->backed += backed * UNIT;
    census->purged += count_bits(purged) * PAGE;
}

/* A held unit is in a slab or in one block. `span_end` is that of the last such block. */
static void verify_unit_holder(struct census *census, struct leaf *leaf, size_t unit,
                               size_t *span_end) {
    const char *const address = unit_address(leaf, unit);
    const uint32_t entry = entry_of(address);
    const bool has_block = (entry & (ENTRY_LIVE | ENTRY_CACHED)) != 0;
    struct slab *const slab = slab_at(address);
    CHECK("entries", (entry & ENTRY_NOTE) == 0 && (~entry & (ENTRY_LIVE | ENTRY_CACHED)) != 0);
    census->entries += has_block;
    if (has_block && slab == NULL) {
        CHECK("units have one holder", unit >= *span_end);
        CHECK("entries", (entry & ~ENTRY_CACHED) % UNIT == 0 && entry_size(entry) % UNIT == 0);
        *span_end = unit + entry_size(entry) / UNIT;
        census->spans += entry_size(entry);
    }
    const int holders = unit_is(leaf, unit, UNIT_FREE) + (slab != NULL) + (unit < *span_end);
    CHECK("no unit lost", holders != 0);
    CHECK("units have one holder", holders == 1);
    CHECK("page map", slab != NULL || bin_of_address(address) == 0);
    census->slab_units += slab != NULL ? UNIT : 0;
}

/* For a longest run of reserved granules. */
static void verify_reservation(struct census *census, struct units range) {
    size_t span_end = range.first;
    uint8_t touched[GRANULE / PAGE];
    for (size_t unit = range.first; unit < range.end; unit++) {
        if (unit % GRANULE_UNITS == 0) {
            char *const address = unit_address(range.leaf, unit);
            const unsigned flags = granule_flags(granule_of(address));
            model_check_reserved(address, GRANULE);
            model_find_touched(address, touched);
            CHECK("granule flags", model_is_huge(address) == ((flags & GRANULE_HUGE) != 0));
        }
        unsigned pages = 0;
        for (size_t page = 0; page < UNIT / PAGE; page++)
            pages |= (touched[unit % GRANULE_UNITS * (UNIT / PAGE) + page] & 1U) << page;
        verify_unit_states(census, range.leaf, unit, pages);
        verify_unit_holder(census, range.leaf, unit, &span_end);
    }
    CHECK("entries", span_end <= range.end);
    for (enum view view = 0; view < VIEW_COUNT; view++)
        verify_hints(range, view);
    census->reserved += units_size(range);
}

static void verify_unreserved(struct granule *granule) {
    for (size_t word = 0; word < COUNT_OF(granule->bits); word++)
        for (enum unit_state state = 0; state < UNIT_STATES; state++)
            CHECK("unit states", atomic_load(&granule->bits[word][state]) == 0);
    for (size_t unit = 0; unit < GRANULE_UNITS; unit++)
        CHECK("page map", granule->slabs[unit] == NULL && granule->purged[unit] == 0 &&
                              (granule->entries[unit] & (ENTRY_LIVE | ENTRY_CACHED)) == 0);
}

/* Moves on to the next longest run of reserved granules in the leaf, if there is one. */
static bool next_reservation(struct units *range) {
    for (range->first = range->end; range->end < LEAF_UNITS; range->end += GRANULE_UNITS) {
        struct granule *const granule = granule_at(range->leaf, range->end);
        if (granule != NULL && (granule_flags(granule) & GRANULE_RESERVED) != 0)
            continue;
        if (range->first < range->end)
            break;
        if (granule != NULL)
            verify_unreserved(granule);
        range->first += GRANULE_UNITS;
    }
    return range->first < range->end;
}

static void verify_page_map(struct census *census) {
    size_t granules = 0;
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf)) {
        CHECK("page map", leaf_of(unit_address(leaf, 0)) == leaf);
        for (struct units range = {leaf, 0, 0}; next_reservation(&range);)
            verify_reservation(census, range);
        for (size_t unit = 0; unit < LEAF_UNITS; unit += GRANULE_UNITS)
            granules += granule_at(leaf, unit) != NULL;
    }
    CHECK("no record lost", granules == pool_count(&granule_pool));
}

/* Marks the records of a stack, none of which may have been seen in any. Returns how many. */
static size_t mark_stack(struct stack *stack, struct pool *pool, uint16_t *marks, size_t mark) {
    size_t count = 0;
    for (uint32_t index = (uint32_t)atomic_load(&stack->head); index != 0; count++) {
        CHECK("record in one place", index <= pool_count(pool) && marks[index] == 0);
        marks[index] = (uint16_t)mark;
        index = atomic_load(&link_of(pool, pool_at(pool, index))->next);
    }
    return count;
}

#define MARK_UNUSED UINT16_MAX

static uint16_t *mark_unused(struct pool *pool) {
    uint16_t *const marks = calloc(pool_count(pool) + 1, sizeof *marks);
    CHECK("harness", marks != NULL);
    mark_stack(&pool->unused, pool, marks, MARK_UNUSED);
    return marks;
}

static void verify_mappings(struct census *census) {
    uint16_t *const marks = mark_unused(&mapping_pool);
    for (size_t bucket = 0; bucket < MAPPING_BUCKETS; bucket++)
        mark_stack(&mapping_buckets[bucket], &mapping_pool, marks, 1);
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        const uintptr_t key = atomic_load(&mapping->key) % ADDRESS_LIMIT;
        CHECK("no record lost", marks[index] != 0);
        CHECK("mapping table", key % PAGE == 0 || key % PAGE == KEY_LIVE);
        if (key % PAGE == KEY_LIVE) {
            CHECK("mapping table", find_mapping((void *)(key - KEY_LIVE), KEY_LIVE) == mapping);
            census->mappings += counter_get(&mapping->size);
            census->mapping_count++;
        }
    }
    CHECK("totals", counter_get(&mapping_count) == census->mapping_count);
    free(marks);
}

static size_t table_mapped_size(const void *table, size_t size) {
    const bool is_static = (uintptr_t)table - (uintptr_t)first_tables < sizeof first_tables;
    return table == NULL || is_static ? 0 : round_up(size, os_page_size());
}

static size_t tables_mapped_size(void) {
    size_t size = 0;
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        size += table_mapped_size(leaf, sizeof *leaf);
    struct pool *const others[] = {&granule_pool, &mapping_pool, &cache_pool, &record_pool};
    for (size_t index = 0; index < SLAB_POOLS + COUNT_OF(others); index++) {
        struct pool *const pool =
            index < SLAB_POOLS ? &slab_pools[index] : others[index - SLAB_POOLS];
        for (size_t chunk = 0; chunk < POOL_CHUNKS; chunk++)
            size += table_mapped_size(atomic_load(&pool->chunks[chunk]),
                                      pool->record_size * (POOL_FIRST_CHUNK << chunk));
    }
    return size;
}

static size_t exact_tally(enum tally_kind tally) {
    size_t sum = counter_get(&heap_usage.totals[tally]);
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        sum += counter_get(&heap_usage.shards[shard].parts[tally]);
    return sum;
}

static void verify_totals(const struct census *census) {
    const size_t footprint = census->backed - census->purged + census->mappings;
    CHECK("no OS memory lost", model.reserved == census->reserved);
    CHECK("no OS memory lost", model.mapped == census->mappings + tables_mapped_size());
    CHECK("totals", counter_get(&heap_usage.reserved) == census->reserved);
    CHECK("totals", counter_get(&heap_usage.committed) == census->committed);
    CHECK("totals", counter_get(&heap_usage.purged) == census->purged);
    CHECK("totals", counter_get(&heap_usage.mapped) == census->mappings);
    CHECK("totals", counter_get(&heap_usage.footprint) == footprint);
    CHECK("totals", counter_get(&limit_promised) == footprint);
    CHECK("totals", counter_get(&heap_usage.peak) < MODEL_IMPOSSIBLE_SIZE);
    CHECK("totals", exact_tally(TALLY_LARGE) == census->spans);
    CHECK("totals", exact_tally(TALLY_SLABS) == census->slabs);
    CHECK("totals", exact_tally(TALLY_SMALL) + census->unreported == census->small);
    CHECK("totals", exact_tally(TALLY_MIDDLING) == census->middling);
    CHECK("totals", counter_get(&dead_in_stacks.count) == census->dead_in_stacks);
    CHECK("no work left under way", counter_get(&huge_under_way) == 0);
    CHECK("no work left under way", counter_get(&rounds.lease) == 0);
}
