#include "pages/page_map.h"

#include "os/report.h"

INTERNAL_DEFINITION struct page_map_root page_map_root;

_Static_assert(offsetof(struct leaf, classes) == 0, "a leaf starts as the root does");

static _Atomic(struct leaf *) first_leaf;
static _Atomic(struct leaf *) spare_leaf;

static size_t leaf_mapping_size(void) {
    return round_up(sizeof(struct leaf), os_page_size());
}

struct leaf *next_leaf(struct leaf *leaf) {
    return atomic_load_explicit(leaf == NULL ? &first_leaf : &leaf->next, memory_order_acquire);
}

/* Everyone who is about to use a leaf does this, so nobody depends on the thread that made it. The
 * list only grows, at its end, so each of them either meets the leaf or appends it. */
static struct leaf *list_leaf(struct leaf *leaf) {
    for (_Atomic(struct leaf *) *slot = &first_leaf;;) {
        struct leaf *seen = atomic_load_explicit(slot, memory_order_acquire);
        if (seen == NULL && atomic_compare_exchange_strong_explicit(
                                slot, &seen, leaf, memory_order_acq_rel, memory_order_acquire))
            return leaf;
        if (seen == leaf)
            return leaf;
        slot = &seen->next;
    }
}

struct leaf *take_spare_leaf(void) {
    struct leaf *const spare = atomic_exchange_explicit(&spare_leaf, NULL, memory_order_acquire);
    return spare ? spare : os_map(leaf_mapping_size(), os_page_size(), OS_MAP_SPARSE, false);
}

void give_spare_leaf(struct leaf *spare) {
    struct leaf *const other = atomic_exchange_explicit(&spare_leaf, spare, memory_order_acq_rel);
    if (other != NULL)
        os_unmap(other, leaf_mapping_size());
}

struct leaf *provide_leaf_from(const void *address, struct leaf *spare) {
    ASSERT((uintptr_t)address < ADDRESS_LIMIT);
    uintptr_t present = 0;
    spare->base = round_down((uintptr_t)address, LEAF_SIZE);
    if (leaf_of(address) == NULL && atomic_compare_exchange_strong_explicit(
                                        &page_map_root.slots[spare->base >> LEAF_SHIFT], &present,
                                        (uintptr_t)spare - (uintptr_t)&page_map_root,
                                        memory_order_acq_rel, memory_order_acquire))
        return list_leaf(spare);
    give_spare_leaf(spare);
    return list_leaf(leaf_of(address));
}

struct leaf *provide_leaf(const void *address) {
    struct leaf *const present = leaf_of(address);
    if (present != NULL)
        return list_leaf(present);
    struct leaf *const spare = (uintptr_t)address < ADDRESS_LIMIT ? take_spare_leaf() : NULL;
    return spare == NULL ? NULL : provide_leaf_from(address, spare);
}
