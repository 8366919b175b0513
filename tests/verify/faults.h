/* The seeded faults, of which VERIFY_FAULT in the environment picks one. This is part of subject.c.
 * CMakeLists.txt says which check must catch each. */

/* From here on, calls reach the real functions. */
#undef ROUTE
#define ROUTE(name) (name)

static void skip_call(void) {}

static bool claim_success(void) {
    return true;
}

static uint64_t head_without_version(uint64_t head, uint32_t top) {
    (void)head;
    return top;
}

static void *pop_under_lock(struct stack *stack, struct pool *pool) {
    static _Atomic bool locked;
    while (atomic_exchange(&locked, true)) {
    }
    void *const record = stack_pop(stack, pool);
    atomic_store(&locked, false);
    return record;
}

static void release_by_descriptor(struct visit *visit, char *base, uint64_t status) {
    slab_release_units(visit, slab_at(base)->base, status);
}

static uint64_t die_even_if_held(uint64_t status, enum slab_state state) {
    const bool whole = status_free(status) == size_classes[status_class(status)].capacity;
    return status_with_state(status, whole ? SLAB_DEAD : state);
}

static void give_all_but_one(struct visit *visit, size_t size_class, void *const *blocks,
                             size_t count) {
    central_give(visit, size_class, blocks, count - (count > 2));
}

static void discard_after_returning_blocks(struct purge *purge, struct slab *slab,
                                           size_t size_class) {
    slab_purge_pages(purge, slab, size_class);
    for (uint64_t pages = purged_pages(slab_units(slab->base, size_class)); pages != 0;) {
        const struct run run = take_lowest_run(&pages);
        os_discard(slab->base + run.first * PAGE, run.count * PAGE);
    }
}

static void purge_after_release(struct purge *purge, struct units run) {
    purge_run(purge, run);
    if (model.purged == PURGE_ZEROES && model.page_size <= UNIT)
        os_purge(units_address(run), units_size(run));
}

static enum os_purged hide_decommit(void *address, size_t size) {
    const enum os_purged outcome = os_purge(address, size);
    return outcome == OS_PURGE_DECOMMITTED ? OS_PURGE_ZEROED : outcome;
}

static enum os_purged hide_refused_purge(void *address, size_t size) {
    const enum os_purged outcome = os_purge(address, size);
    return outcome == OS_PURGE_KEPT ? OS_PURGE_ZEROED : outcome;
}

static bool hide_refused_unreserve(void *address, size_t size) {
    (void)os_unreserve(address, size);
    return true;
}

static bool promise_in_two_steps(size_t size) {
    const size_t limit = option(OPTION_LIMIT);
    if (limit != 0 && counter_get(&limit_promised) + size > limit)
        return false;
    counter_add(&limit_promised, size);
    return true;
}

static size_t size_around_read_once(const void *address) {
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        const uintptr_t key = atomic_load(&mapping->key) % ADDRESS_LIMIT;
        const size_t size = atomic_load(&mapping->size);
        if (key % PAGE == KEY_LIVE && (uintptr_t)address - (key - KEY_LIVE) < size)
            return size;
    }
    return 0;
}

#define CALL(target, replacement) #target, (void (*)(void))(replacement)

static const struct fault faults[] = {
    {"stack-without-version", NULL, CALL(next_head, head_without_version)},
    {"lock-around-a-pop", "pool_take", CALL(stack_pop, pop_under_lock)},
    {"descriptor-read-after-death", "settle_slab", CALL(slab_release_units, release_by_descriptor)},
    {"held-slab-dies", "settle_slab", CALL(status_with_state, die_even_if_held)},
    {"dead-descriptor-dropped", "bury_or_set_aside", CALL(pool_give, skip_call)},
    {"block-dropped-in-flush", "bin_flush", CALL(central_give, give_all_but_one)},
    {"grant-never-returned", "cache_drain", CALL(set_grant, skip_call)},
    {"adoption-without-swap", "retire_cache", "swap", NULL},
    {"sweep-without-pin", "central_sweep_slab", "swap", NULL},
    {"sweep-without-blocks", NULL, CALL(slab_purge_pages, discard_after_returning_blocks)},
    {"slab-stays-uncacheable", "take_from_slab", CALL(slab_set_cacheable, skip_call)},
    {"purged-page-used-uncounted", NULL, CALL(slab_unpurge_blocks, claim_success)},
    {"claim-without-swap", "claim_in_word", "swap", NULL},
    {"hint-not-rechecked", "lower_hint", CALL(raise_hints, skip_call)},
    {"purge-after-letting-go", NULL, CALL(purge_run, purge_after_release)},
    {"huge-page-not-split", NULL, CALL(os_split_huge, skip_call)},
    {"decommit-forgotten", "give_back_units", CALL(os_purge, hide_decommit)},
    {"refused-purge-taken-for-zeroes", "give_back_units", CALL(os_purge, hide_refused_purge)},
    {"refused-unreserve-forgotten", NULL, CALL(os_unreserve, hide_refused_unreserve)},
    {"failed-commit-stays-promised", "back_units", CALL(usage_withdraw, skip_call)},
    {"limit-checked-then-charged", NULL, CALL(usage_promise, promise_in_two_steps)},
    {"mapping-leaked-on-failure", "mapping_allocate", CALL(os_unmap, skip_call)},
    {"mapping-record-taken-twice", "take_record", "swap", NULL},
    {"torn-mapping-record", NULL, CALL(mapping_size_around, size_around_read_once)},
    {"relaxed-push", "stack_push", "order", NULL},
    {"relaxed-slab-status", "settle_slab", "order", NULL},
    {"relaxed-free-bits", "set_free_bits", "order", NULL},
    {"relaxed-unit-release", "release_in_granule", "order", NULL}};

static bool fault_strikes(const char *within, const char *target) {
    return strcmp(target, seeded_fault->target) == 0 &&
           (seeded_fault->within == NULL || strcmp(within, seeded_fault->within) == 0);
}

__attribute__((constructor(101))) static void seed_fault(void) {
    const char *const name = getenv("VERIFY_FAULT");
    for (size_t index = 0; name != NULL && index < COUNT_OF(faults); index++)
        if (strcmp(name, faults[index].name) == 0)
            seeded_fault = &faults[index];
    if (name != NULL && seeded_fault == NULL) {
        fprintf(stderr, "There is no fault named %s.\n", name);
        exit(2);
    }
}
