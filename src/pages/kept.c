/* A slot is 0, or has the number of a held record and, above that, its size in pages. The record
 * passes to whoever swaps the slot, with release and acquire. A value means the same however it
 * came back, so there is no ABA problem. */
#include "pages/kept.h"

#ifndef KEPT_SLOTS
#define KEPT_SLOTS 64
#endif

static struct {
    counter reach; /* No slot from this on has ever been used. */
    _Atomic uint64_t slots[KEPT_SLOTS];
} kept;

bool kept_give(struct caller *caller, struct mapping *mapping) {
    const size_t size = mapping_extent(mapping).size;
    if (size / PAGE > UINT32_MAX)
        return false;
    stock_add(caller, &heap_usage.kept_stock, size);
    for (size_t slot = 0; slot < KEPT_SLOTS; slot++) {
        uint64_t empty = 0;
        if (atomic_load_explicit(&kept.slots[slot], memory_order_relaxed) != 0)
            continue;
        for (size_t reach; (reach = counter_get(&kept.reach)) <= slot;)
            counter_replace(&kept.reach, reach, slot + 1);
        if (atomic_compare_exchange_strong_explicit(&kept.slots[slot], &empty,
                                                    size / PAGE << 32 | mapping->link.index,
                                                    memory_order_release, memory_order_relaxed))
            return true;
    }
    stock_give_up(caller, &heap_usage.kept_stock, size);
    return false;
}

/* A swap fails only if another thread's has succeeded. */
struct mapping *kept_take(struct caller *caller, size_t size, size_t most, bool for_use) {
    for (;;) {
        size_t least_misfit = SIZE_MAX;
        size_t best = 0;
        uint64_t chosen = 0;
        for (size_t slot = 0, reach = counter_get(&kept.reach); slot < reach; slot++) {
            const uint64_t seen = atomic_load_explicit(&kept.slots[slot], memory_order_relaxed);
            const size_t has = (seen >> 32) * PAGE;
            const size_t misfit = has >= size ? has - size : SIZE_MAX - has;
            if (has <= most && misfit < least_misfit) {
                least_misfit = misfit;
                best = slot;
                chosen = seen;
            }
        }
        if (chosen == 0)
            return NULL;
        if (atomic_compare_exchange_strong_explicit(&kept.slots[best], &chosen, 0,
                                                    memory_order_acquire, memory_order_relaxed)) {
            if (for_use)
                stock_remove(&heap_usage.kept_stock, (chosen >> 32) * PAGE);
            else
                stock_give_up(caller, &heap_usage.kept_stock, (chosen >> 32) * PAGE);
            return pool_at(&mapping_pool, (uint32_t)chosen);
        }
    }
}
