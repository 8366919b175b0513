/* The OS may give a mapping's address to anyone the moment it is unmapped or moved, so a block
 * leaves the page map first, and returns to it if the call fails. */
#include "pages/mapping.h"

#include "base/options.h"
#include "os/report.h"
#include "pages/page_map.h"
#include "pages/pool.h"
#include "pages/span_purge.h"
#include "pages/usage.h"

/* Any thread may read a record while it is reused. `uses` advances first and the stores are
 * releases, so a reader that finds `uses` unchanged has a base and a size that belong together. */
struct mapping {
    struct link link;
    counter uses;
    counter base;
    counter size;       /* 0 while the block is out of the page map. */
    counter freed_size; /* Until the record is reused, for the report of a second free. */
};

static struct pool mapping_pool = {.record_size = sizeof(struct mapping)};

/* At least a unit, so that no two mappings start in the same one. */
size_t mapping_good_size(size_t size) {
    return round_up(larger(size, UNIT), os_page_size());
}

static struct mapping *mapping_at(const void *address) {
    const uint32_t entry = entry_of(address);
    if (entry_kind(entry) != ENTRY_MAPPING)
        return NULL;
    struct mapping *const mapping = pool_at(&mapping_pool, entry_value(entry));
    return counter_get(&mapping->base) == (uintptr_t)address ? mapping : NULL;
}

static void enter_mapping(struct mapping *mapping, void *base, size_t size) {
    atomic_fetch_add_explicit(&mapping->uses, 1, memory_order_release);
    counter_set(&mapping->freed_size, 0);
    atomic_store_explicit(&mapping->base, (uintptr_t)base, memory_order_release);
    atomic_store_explicit(&mapping->size, size, memory_order_release);
    set_entry(base, make_entry(ENTRY_MAPPING, mapping->link.index));
}

/* Of two threads that free the same block at once, one finds no size. */
static struct mapping *withdraw_mapping(void *block, size_t *size) {
    struct mapping *const mapping = mapping_at(block);
    *size = mapping == NULL ? 0 : counter_drain(&mapping->size);
    if (*size == 0)
        report_misuse("double free", block, 0);
    set_entry(block, 0);
    return mapping;
}

static bool charge_mapped(size_t size) {
    if (!usage_charge(size))
        return false;
    counter_add(&heap_usage.mapped, size);
    return true;
}

static void refund_mapped(size_t size) {
    usage_refund(size);
    counter_subtract(&heap_usage.mapped, size);
}

/* A mapping cannot reuse retained memory, so as much of that goes instead: the process grows only
 * when it has nothing to spare. */
static void note_mapping_growth(size_t size) {
    if (usage_retained() > GRANULE)
        span_purge(size);
    usage_note_peak();
}

/* A block that a program keeps enlarging is one that it fills. */
static enum os_map_use mapping_use(bool growing) {
    const size_t setting = option(OPTION_HUGE_PAGES);
    const bool dense = setting == HUGE_PAGES_ALWAYS || (setting == HUGE_PAGES_AUTO && growing);
    return dense && option(OPTION_HAS_HUGE_PAGES) ? OS_MAP_DENSE : OS_MAP_SPARSE;
}

void *mapping_allocate(size_t size, size_t alignment, bool growing) {
    size = mapping_good_size(size);
    if (!charge_mapped(size))
        return NULL;
    void *const base =
        os_map(size, larger(alignment, os_page_size()), mapping_use(growing), growing);
    struct mapping *const mapping =
        base != NULL && provide_leaf(base) != NULL ? pool_take(&mapping_pool) : NULL;
    if (mapping == NULL) {
        if (base != NULL)
            os_unmap(base, size);
        refund_mapped(size);
        return NULL;
    }
    enter_mapping(mapping, base, size);
    note_mapping_growth(size);
    return base;
}

size_t mapping_size(const void *address) {
    struct mapping *const mapping = mapping_at(address);
    return mapping == NULL ? 0 : counter_get(&mapping->size);
}

size_t mapping_size_around(const void *address) {
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        const size_t uses = atomic_load_explicit(&mapping->uses, memory_order_acquire);
        const size_t size = atomic_load_explicit(&mapping->size, memory_order_acquire);
        const size_t base = atomic_load_explicit(&mapping->base, memory_order_acquire);
        if ((uintptr_t)address - base < size && counter_get(&mapping->uses) == uses)
            return size;
    }
    return 0;
}

size_t mapping_freed_size(const void *address) {
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        if (counter_get(&mapping->base) == (uintptr_t)address)
            return counter_get(&mapping->freed_size);
    }
    return 0;
}

/* Nothing may fail after a move, so a leaf for the new address is had first. */
static void *remap_block(void *block, size_t size, bool may_move) {
    struct leaf *const spare = may_move ? take_spare_leaf() : NULL;
    size_t old_size;
    struct mapping *const mapping = withdraw_mapping(block, &old_size);
    void *const moved = os_remap(block, old_size, size, spare != NULL);
    if (spare != NULL)
        provide_leaf_from(moved != NULL ? moved : block, spare);
    enter_mapping(mapping, moved != NULL ? moved : block, moved != NULL ? size : old_size);
    return moved;
}

void *mapping_resize(void *block, size_t size, bool may_move) {
    const size_t old_size = mapping_size(block);
    size = mapping_good_size(size);
    if (size == old_size)
        return block;
    const size_t growth = excess(size, old_size);
    if (growth != 0 && !charge_mapped(growth))
        return NULL;
    void *const moved = remap_block(block, size, may_move && growth != 0);
    refund_mapped(moved != NULL ? excess(old_size, size) : growth);
    if (moved != NULL && growth != 0)
        note_mapping_growth(growth);
    return moved;
}

void mapping_free(void *block) {
    size_t size;
    struct mapping *const mapping = withdraw_mapping(block, &size);
    os_unmap(block, size);
    refund_mapped(size);
    counter_set(&mapping->freed_size, size);
    pool_give(&mapping_pool, &mapping->link);
}
