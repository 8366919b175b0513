/* The page map: all that Shale knows about an address, kept apart from the heap itself.
 *
 * The root has a leaf for each 4 GiB that Shale has ever had memory in. Leaves are never unmapped,
 * and are resident only where they are used. */
#ifndef SHALE_PAGES_PAGE_MAP_H
#define SHALE_PAGES_PAGE_MAP_H

#include "base/arithmetic.h"
#include "core/size_class.h"
#include "os/os.h"

/* Slabs and spans are made of units. Address space comes and goes in granules. */
#define UNIT_SHIFT 14
#define UNIT ((size_t)1 << UNIT_SHIFT)
#define GRANULE OS_HUGE_PAGE_SIZE
#define GRANULE_UNITS (GRANULE / UNIT)

#define ADDRESS_LIMIT ((uintptr_t)1 << 48)
#define LEAF_SHIFT 32
#define LEAF_SIZE ((size_t)1 << LEAF_SHIFT)
#define LEAF_UNITS (LEAF_SIZE / UNIT)
#define LEAF_WORDS (LEAF_UNITS / 64)

/* Five bits for each of 64 units. pages/units.h gives their meaning. */
struct unit_bits {
    _Atomic uint64_t free;
    _Atomic uint64_t committed;
    _Atomic uint64_t resident;
    _Atomic uint64_t written;
    _Atomic uint64_t hollow;
};

/* A search looks at all the free units, or only at the resident ones. */
enum view { VIEW_RESIDENT, VIEW_FREE, VIEW_COUNT };
#define HINT_FANOUT ((size_t)16)
#define HINT_COUNT (HINT_FANOUT + LEAF_WORDS / HINT_FANOUT + LEAF_WORDS)

/* An entry is a kind in the low two bits and a value above them. */
enum entry_kind {
    ENTRY_NONE,   /* The value is only for reports: see make_freed_entry. */
    ENTRY_SLAB,   /* In every unit of a slab: the descriptor's index. */
    ENTRY_SPAN,   /* In the first unit of a large block: its length in units. */
    ENTRY_MAPPING /* In the first unit of a block with its own mapping: the record's index. */
};

/* Only the holder of a unit writes its class and its entry. Whoever passes a block to another
 * thread also passes on those writes, so a correct program needs no ordering here. */
struct leaf {
    uint8_t classes[LEAF_UNITS];
    _Atomic uint32_t entries[LEAF_UNITS];
    struct unit_bits bits[LEAF_WORDS];
    _Atomic uint8_t hints[VIEW_COUNT][HINT_COUNT];
    _Atomic bool reserved[LEAF_SIZE / GRANULE]; /* Whether the span layer has the granule. */
    _Atomic bool huge[LEAF_SIZE / GRANULE];     /* See pages/huge.c. */
    uintptr_t base;
    _Atomic(struct leaf *) next; /* The list of all leaves, oldest first. */
};

#define ROOT_SLOTS (ADDRESS_LIMIT >> LEAF_SHIFT)

/* A slot holds the distance from `no_classes` to its leaf, and is set once, with release. So an
 * empty slot leads to a table of zeroes, and `free` need not test for it. */
struct page_map_root {
    uint8_t no_classes[LEAF_UNITS];
    _Atomic uintptr_t slots[ROOT_SLOTS];
};

INTERNAL struct page_map_root page_map_root;

static inline uintptr_t distance_to_leaf(const void *address) {
    return atomic_load_explicit(&page_map_root.slots[(uintptr_t)address >> LEAF_SHIFT],
                                memory_order_acquire);
}

/* For an address that is known to have one. */
static inline struct leaf *known_leaf_of(const void *address) {
    return (struct leaf *)((uintptr_t)&page_map_root + distance_to_leaf(address));
}

ALWAYS_INLINE bool is_below_address_limit(const void *address) {
    return (uintptr_t)address >> LEAF_SHIFT < ROOT_SLOTS;
}

/* Safe for any address; NULL if it has no leaf. */
static inline struct leaf *leaf_of(const void *address) {
    const uintptr_t distance = is_below_address_limit(address) ? distance_to_leaf(address) : 0;
    return distance == 0 ? NULL : (struct leaf *)((uintptr_t)&page_map_root + distance);
}

ALWAYS_INLINE size_t unit_of(const void *address) {
    return (uint32_t)(uintptr_t)address >> UNIT_SHIFT;
}

static inline char *unit_address(const struct leaf *leaf, size_t unit) {
    return (char *)(leaf->base + unit * UNIT);
}

/* The size class of the slab that holds an address below the limit, or 0. */
ALWAYS_INLINE size_t class_of_low_address(const void *address) {
    const uintptr_t distance = atomic_load_explicit(
        &page_map_root.slots[(uintptr_t)address >> LEAF_SHIFT], memory_order_relaxed);
    const uint8_t *classes = (const uint8_t *)((uintptr_t)&page_map_root + distance);
    KEEP_IN_REGISTER(classes);
    return classes[unit_of(address)];
}

/* Likewise, safe for any address. */
ALWAYS_INLINE size_t class_of_address(const void *address) {
    return LIKELY(is_below_address_limit(address)) ? class_of_low_address(address) : 0;
}

static inline uint32_t make_entry(enum entry_kind kind, size_t value) {
    return (uint32_t)value << 2 | (uint32_t)kind;
}

/* What a freed span leaves in its first unit, and a dead slab in each: the size of its blocks, for
 * the report of a second free. */
static inline uint32_t make_freed_entry(size_t block_size) {
    return make_entry(ENTRY_NONE, block_size / MIN_ALIGNMENT);
}

static inline enum entry_kind entry_kind(uint32_t entry) {
    return (enum entry_kind)(entry & 3);
}

static inline uint32_t entry_value(uint32_t entry) {
    return entry >> 2;
}

/* Safe for any address. */
static inline uint32_t entry_of(const void *address) {
    struct leaf *const leaf = leaf_of(address);
    if (leaf == NULL)
        return 0;
    return atomic_load_explicit(&leaf->entries[unit_of(address)], memory_order_relaxed);
}

/* The address must have a leaf. */
static inline void set_entry(const void *address, uint32_t entry) {
    atomic_store_explicit(&known_leaf_of(address)->entries[unit_of(address)], entry,
                          memory_order_relaxed);
}

/* The leaf after `leaf` in the list, or the first if that is NULL. */
INTERNAL struct leaf *next_leaf(struct leaf *leaf);

/* The leaf for an address, made if need be, and in the list. NULL if the OS refuses. */
INTERNAL struct leaf *provide_leaf(const void *address);

/* For a caller that cannot fail once it learns the address: take a spare leaf first, then hand it
 * to provide_leaf_from, or give it back. */
INTERNAL struct leaf *take_spare_leaf(void);
INTERNAL void give_spare_leaf(struct leaf *spare);
INTERNAL struct leaf *provide_leaf_from(const void *address, struct leaf *spare);

#endif
