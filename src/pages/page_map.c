#include "pages/page_map.h"

INTERNAL_DEFINITION _Atomic(struct leaf *) page_map_root[ROOT_BUCKETS];

static _Atomic(struct leaf *) first_leaf;

static struct pool granule_pool = {.record_size = sizeof(struct granule),
                                   .link_offset = offsetof(struct granule, link)};

struct leaf *next_leaf(struct leaf *leaf) {
    return atomic_load_explicit(leaf == NULL ? &first_leaf : &leaf->next, memory_order_acquire);
}

/* Appends a leaf to a bucket's chain or to the list, unless that has one of the same number, and
 * returns the one that is there. Both grow only at their ends, so two threads meet. */
static struct leaf *append_leaf(_Atomic(struct leaf *) *slot, struct leaf *leaf, bool chain) {
    for (;;) {
        struct leaf *seen = atomic_load_explicit(slot, memory_order_acquire);
        if (seen == NULL && atomic_compare_exchange_strong_explicit(
                                slot, &seen, leaf, memory_order_acq_rel, memory_order_acquire))
            return leaf;
        if (seen->number == leaf->number)
            return seen;
        slot = chain ? &seen->chained : &seen->next;
    }
}

/* Everyone who is about to use a leaf lists it, so nobody depends on the thread that made it. */
static struct leaf *provide_leaf(const void *address) {
    struct leaf *leaf = leaf_of(address);
    if (leaf == NULL) {
        struct leaf *const made = table_allocate(sizeof *made);
        if (made == NULL)
            return NULL;
        made->number = (uintptr_t)address >> LEAF_SHIFT;
        leaf = append_leaf(&page_map_root[made->number % ROOT_BUCKETS], made, true);
        if (leaf != made)
            table_drop(made, sizeof *made);
    }
    return append_leaf(&first_leaf, leaf, false);
}

bool page_map_provide(const char *start, size_t size) {
    if ((uintptr_t)start + size > ADDRESS_LIMIT)
        return false;
    struct leaf *leaf = NULL;
    for (const char *next = start; next < start + size; next += GRANULE) {
        if ((leaf == NULL || unit_of(next) == 0) && (leaf = provide_leaf(next)) == NULL)
            return false;
        if (granule_at(leaf, unit_of(next)) != NULL)
            continue;
        struct granule *const granule = pool_take(&granule_pool);
        if (granule == NULL)
            return false;
        atomic_store_explicit(&leaf->granules[unit_of(next) / GRANULE_UNITS], granule,
                              memory_order_release);
    }
    return true;
}
