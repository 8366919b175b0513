/* Mappings are found through a hash table whose chains only grow: a record that is unused serves
 * the next mapping of its bucket. So a search needs no protection, and a terabyte of blocks leaves
 * little behind.
 *
 * The OS may give a mapping's address to anyone the moment it is unmapped or moved, so a block
 * stops being live first, and is published again if the call fails. */
#include "pages/mapping.h"

#include "base/counter.h"

#ifndef MAPPING_BUCKETS
#define MAPPING_BUCKETS 512
#endif

/* A key is the block's address, with one of these or neither, and above ADDRESS_LIMIT a count of
 * uses. It is held while the size is written, and the stores are releases, so a reader that finds
 * the key unchanged has a size that belongs to it. A freed block's address and size stay, for
 * reports. */
enum { KEY_LIVE = 1, KEY_HELD = 2, KEY_STATES = 4 };

INTERNAL_DEFINITION struct pool mapping_pool = {.record_size = sizeof(struct mapping)};
static struct stack mapping_buckets[MAPPING_BUCKETS] BULKY;

static struct stack *bucket_of(const void *address) {
    const uint64_t mixed = (uintptr_t)address / PAGE * UINT64_C(0x9e3779b97f4a7c15);
    return &mapping_buckets[(mixed >> 32) % MAPPING_BUCKETS];
}

/* The record below `mapping` in the address's bucket, or the top one if that is NULL. */
ALWAYS_INLINE struct mapping *next_in_bucket(const void *address, struct mapping *mapping) {
    const uint32_t index =
        mapping == NULL
            ? (uint32_t)atomic_load_explicit(&bucket_of(address)->head, memory_order_acquire)
            : atomic_load_explicit(&mapping->link.next, memory_order_relaxed);
    return index == 0 ? NULL : pool_at(&mapping_pool, index);
}

ALWAYS_INLINE struct mapping *find_mapping(const void *address, uintptr_t state) {
    struct mapping *mapping = NULL;
    while ((uintptr_t)address % CACHE_LINE == 0 &&
           (mapping = next_in_bucket(address, mapping)) != NULL)
        if (atomic_load_explicit(&mapping->key, memory_order_acquire) % ADDRESS_LIMIT ==
            (uintptr_t)address + state)
            return mapping;
    return NULL;
}

/* Holds a record, if its key has `state` and, unless that is NULL, the address. */
static bool take_record(struct mapping *mapping, const void *address, uintptr_t state) {
    uintptr_t key = atomic_load_explicit(&mapping->key, memory_order_relaxed);
    return key % (address == NULL ? KEY_STATES : ADDRESS_LIMIT) == (uintptr_t)address + state &&
           atomic_compare_exchange_strong_explicit(&mapping->key, &key, key - state + KEY_HELD,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

/* For a held record, or one that is in no bucket. */
static void describe_mapping(struct mapping *mapping, const void *block, size_t size,
                             uintptr_t state) {
    const uintptr_t uses =
        round_down(atomic_load_explicit(&mapping->key, memory_order_relaxed), ADDRESS_LIMIT);
    atomic_store_explicit(&mapping->note, 0, memory_order_relaxed);
    atomic_store_explicit(&mapping->size, size - colour_loss((uintptr_t)block),
                          memory_order_release);
    atomic_store_explicit(&mapping->key, uses + ADDRESS_LIMIT + (uintptr_t)block + state,
                          memory_order_release);
}

static uintptr_t block_in_key(uintptr_t key) {
    return round_down(key % ADDRESS_LIMIT, KEY_STATES);
}

void *mapping_block(struct mapping *mapping) {
    return (void *)block_in_key(atomic_load_explicit(&mapping->key, memory_order_relaxed));
}

struct extent mapping_extent(struct mapping *mapping) {
    const void *const block = mapping_block(mapping);
    return (struct extent){(uintptr_t)colour_base(block),
                           counter_get(&mapping->size) + colour_loss((uintptr_t)block)};
}

struct mapping *mapping_enter(const void *block, size_t size, struct mapping *spare) {
    for (struct mapping *mapping = NULL; (mapping = next_in_bucket(block, mapping)) != NULL;) {
        if (take_record(mapping, NULL, 0)) {
            describe_mapping(mapping, block, size, KEY_HELD);
            pool_give(&mapping_pool, &spare->link);
            return mapping;
        }
    }
    describe_mapping(spare, block, size, KEY_HELD);
    stack_push(bucket_of(block), &spare->link);
    return spare;
}

void mapping_publish(struct mapping *mapping, const void *block, size_t size) {
    describe_mapping(mapping, block, size, KEY_LIVE);
}

struct mapping *mapping_withdraw(const void *block) {
    struct mapping *const mapping = find_mapping(block, KEY_LIVE);
    return mapping != NULL && take_record(mapping, block, KEY_LIVE) ? mapping : NULL;
}

void mapping_retire(struct mapping *mapping) {
    describe_mapping(mapping, mapping_block(mapping), mapping_extent(mapping).size, 0);
}

static size_t size_in_state(const void *address, uintptr_t state) {
    struct mapping *const mapping = find_mapping(address, state);
    return mapping == NULL ? 0 : counter_get(&mapping->size);
}

size_t mapping_size(const void *address) {
    return size_in_state(address, KEY_LIVE);
}

size_t mapping_freed_size(const void *address) {
    return larger(size_in_state(address, 0), size_in_state(address, KEY_HELD));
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
        if (key % KEY_STATES == KEY_LIVE && (uintptr_t)address - block_in_key(key) < size &&
            atomic_load_explicit(&mapping->key, memory_order_relaxed) == key)
            return size;
    }
    return 0;
}

bool mapping_by_number(size_t number, struct extent *extent) {
    if (number >= pool_count(&mapping_pool))
        return false;
    struct mapping *const mapping = pool_at(&mapping_pool, (uint32_t)number + 1);
    const bool used = atomic_load_explicit(&mapping->key, memory_order_relaxed) % KEY_STATES != 0;
    *extent = used ? mapping_extent(mapping) : (struct extent){0, 0};
    return true;
}
