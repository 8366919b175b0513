/* Mappings are found through a hash table whose chains only grow: a record that is no longer live
 * serves the next mapping of its bucket. So a search needs no protection, and a terabyte of blocks
 * leaves little behind.
 *
 * The OS may give a mapping's address to anyone the moment it is unmapped or moved, so a block
 * stops being live first, and is entered again if the call fails. */
#include "pages/mapping.h"

#include "base/options.h"
#include "os/report.h"
#include "os/thread_word.h"
#include "pages/limit.h"
#include "pages/purge.h"
#include "pages/span.h"

#ifndef MAPPING_BUCKETS
#define MAPPING_BUCKETS 512
#endif

/* A key is the address, with one of these or neither, and above ADDRESS_LIMIT a count of uses. It
 * is busy while the size is written, and the stores are releases, so a reader that finds the key
 * unchanged has a size that belongs to it. A freed block's address and size stay, for reports. */
enum { KEY_LIVE = 1, KEY_BUSY = 2 };

struct mapping {
    struct link link;
    _Atomic uintptr_t key;
    _Atomic size_t size;
    _Atomic uint32_t note;
};

static struct pool mapping_pool = {.record_size = sizeof(struct mapping)};
static struct stack mapping_buckets[MAPPING_BUCKETS];
static counter mapping_count;

/* A mapping cannot be kept. Once one has been freed, the program is likely to want that size again,
 * and spans serve it better. */
static counter largest_freed_mapping;

enum placement mapping_placement(size_t size, size_t alignment, bool growing) {
    const size_t asked = os_is_in_hook() ? SPAN_MAX : option(OPTION_MAP_ABOVE);
    if (size > (asked != 0 ? smaller(asked, SPAN_MAX) : MAPPING_ALWAYS) || alignment > GRANULE)
        return PLACE_IN_MAPPING;
    const size_t freed = counter_get(&largest_freed_mapping);
    const size_t kept = larger(option(OPTION_RETAIN), option(OPTION_KEEP_AT_LEAST));
    const bool optional = asked == 0 && size > larger(larger(MAPPING_MIN, kept), freed + freed / 4);
    /* A mapping grows without being copied. */
    return optional &&
                   (counter_get(&mapping_count) < OPTIONAL_MAPPINGS || (growing && size >= GRANULE))
               ? PLACE_IN_IDLE_SPAN
               : PLACE_IN_SPAN;
}

size_t mapping_good_size(size_t size) {
    return round_up(larger(size, UNIT), os_page_size());
}

static struct stack *bucket_of(const void *address) {
    const uint64_t mixed = (uintptr_t)address / PAGE * UINT64_C(0x9e3779b97f4a7c15);
    return &mapping_buckets[(mixed >> 32) % MAPPING_BUCKETS];
}

/* The record below `mapping` in the address's bucket, or the top one if that is NULL. */
static struct mapping *next_in_bucket(const void *address, struct mapping *mapping) {
    const uint32_t index =
        mapping == NULL
            ? (uint32_t)atomic_load_explicit(&bucket_of(address)->head, memory_order_acquire)
            : atomic_load_explicit(&mapping->link.next, memory_order_relaxed);
    return index == 0 ? NULL : pool_at(&mapping_pool, index);
}

static struct mapping *find_mapping(const void *address, uintptr_t state) {
    struct mapping *mapping = NULL;
    while ((uintptr_t)address % PAGE == 0 && (mapping = next_in_bucket(address, mapping)) != NULL)
        if (atomic_load_explicit(&mapping->key, memory_order_acquire) % ADDRESS_LIMIT ==
            (uintptr_t)address + state)
            return mapping;
    return NULL;
}

/* Makes a record busy, if its key has `state` and, unless that is NULL, the address. */
static bool take_record(struct mapping *mapping, const void *address, uintptr_t state) {
    uintptr_t key = atomic_load_explicit(&mapping->key, memory_order_relaxed);
    return key % (address == NULL ? PAGE : ADDRESS_LIMIT) == (uintptr_t)address + state &&
           atomic_compare_exchange_strong_explicit(&mapping->key, &key, key - state + KEY_BUSY,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

/* For a busy record, or one that is in no bucket. */
static void describe_mapping(struct mapping *mapping, const void *base, size_t size,
                             uintptr_t state) {
    const uintptr_t uses =
        round_down(atomic_load_explicit(&mapping->key, memory_order_relaxed), ADDRESS_LIMIT);
    atomic_store_explicit(&mapping->note, 0, memory_order_relaxed);
    atomic_store_explicit(&mapping->size, size, memory_order_release);
    atomic_store_explicit(&mapping->key, uses + ADDRESS_LIMIT + (uintptr_t)base + state,
                          memory_order_release);
}

/* The spare record is used or given back, so this cannot fail. */
static void enter_mapping(const void *base, size_t size, struct mapping *spare) {
    for (struct mapping *mapping = NULL; (mapping = next_in_bucket(base, mapping)) != NULL;) {
        if (take_record(mapping, NULL, 0)) {
            describe_mapping(mapping, base, size, KEY_LIVE);
            pool_give(&mapping_pool, &spare->link);
            return;
        }
    }
    describe_mapping(spare, base, size, KEY_LIVE);
    stack_push(bucket_of(base), &spare->link);
}

/* Of two threads that free the same block at once, one is caught. */
static struct mapping *withdraw_mapping(const void *block) {
    struct mapping *const mapping = find_mapping(block, KEY_LIVE);
    if (mapping == NULL || !take_record(mapping, block, KEY_LIVE))
        report_misuse("double free", block, 0);
    return mapping;
}

/* A mapping cannot reuse idle memory, so that goes first if the heap would reach a new peak. */
static void count_mapped(size_t size) {
    const size_t over =
        excess(counter_get(&heap_usage.footprint) + size, counter_get(&heap_usage.peak));
    if (option(OPTION_RETAIN) == 0 && option(OPTION_KEEP_AT_LEAST) == 0)
        purge_idle(&(struct purge){.wanted = over, .quota = QUOTA + size / PAGE}, MIB);
    counter_add(&heap_usage.mapped, size);
    usage_grow(size);
}

static void count_unmapped(size_t size) {
    usage_shrink(size);
    counter_subtract(&heap_usage.mapped, size);
    usage_withdraw(size);
}

void *mapping_allocate(size_t size, size_t alignment, bool growing) {
    size = mapping_good_size(size);
    if (!usage_promise(size))
        return NULL;
    const bool dense = option(OPTION_HUGE_PAGES) == HUGE_PAGES_ALWAYS && os_has_huge_pages();
    char *const base = os_map(size, larger(alignment, os_page_size()),
                              dense ? OS_MAP_DENSE : OS_MAP_SPARSE, growing);
    struct mapping *const spare =
        base != NULL && (uintptr_t)base + size <= ADDRESS_LIMIT ? pool_take(&mapping_pool) : NULL;
    if (spare == NULL) {
        if (base != NULL)
            os_unmap(base, size);
        usage_withdraw(size);
        return NULL;
    }
    enter_mapping(base, size, spare);
    counter_add(&mapping_count, 1);
    count_mapped(size);
    return base;
}

static size_t size_in_state(const void *address, uintptr_t state) {
    struct mapping *const mapping = find_mapping(address, state);
    return mapping == NULL ? 0 : counter_get(&mapping->size);
}

size_t mapping_size(const void *address) {
    return size_in_state(address, KEY_LIVE);
}

size_t mapping_freed_size(const void *address) {
    return size_in_state(address, 0);
}

_Atomic uint32_t *mapping_note(const void *address) {
    struct mapping *const mapping = find_mapping(address, KEY_LIVE);
    return mapping == NULL ? NULL : &mapping->note;
}

size_t mapping_size_around(const void *address) {
    for (uint32_t index = pool_count(&mapping_pool); index > 0; index--) {
        struct mapping *const mapping = pool_at(&mapping_pool, index);
        const uintptr_t key = atomic_load_explicit(&mapping->key, memory_order_acquire);
        const size_t size = atomic_load_explicit(&mapping->size, memory_order_acquire);
        if (key % PAGE == KEY_LIVE &&
            (uintptr_t)address - (key % ADDRESS_LIMIT - KEY_LIVE) < size &&
            atomic_load_explicit(&mapping->key, memory_order_relaxed) == key)
            return size;
    }
    return 0;
}

/* Nothing may fail after a move, so a record for the new address is had first. */
static void *remap_block(void *block, size_t old_size, size_t size, bool may_move) {
    struct mapping *const spare = may_move ? pool_take(&mapping_pool) : NULL;
    struct mapping *const mapping = withdraw_mapping(block);
    void *const moved = os_remap(block, old_size, size, spare != NULL);
    const bool stays = moved == NULL || moved == block;
    describe_mapping(mapping, block, moved == block ? size : old_size, stays ? KEY_LIVE : 0);
    if (spare != NULL && stays)
        pool_give(&mapping_pool, &spare->link);
    else if (spare != NULL)
        enter_mapping(moved, size, spare);
    return moved;
}

void *mapping_resize(void *block, size_t size, bool may_move) {
    const size_t old_size = mapping_size(block);
    size = mapping_good_size(size);
    if (size == old_size)
        return block;
    const size_t growth = excess(size, old_size);
    if (growth != 0 && !usage_promise(growth))
        return NULL;
    void *const moved = remap_block(block, old_size, size, may_move && growth != 0);
    if (moved == NULL)
        usage_withdraw(growth);
    else if (growth != 0)
        count_mapped(growth);
    else
        count_unmapped(old_size - size);
    return moved;
}

void mapping_free(void *block) {
    struct mapping *const mapping = withdraw_mapping(block);
    const size_t size = counter_get(&mapping->size);
    os_unmap(block, size);
    describe_mapping(mapping, block, size, 0);
    count_unmapped(size);
    counter_subtract(&mapping_count, 1);
    if (size <= MAPPING_ALWAYS && size > counter_get(&largest_freed_mapping))
        counter_set(&largest_freed_mapping, size);
}
