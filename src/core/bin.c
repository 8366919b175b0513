#include "core/bin.h"

#include "os/os.h"
#include "os/report.h"

/* The first slot is NULL for good, even in an unused record. */
struct bin_array {
    struct link link;
    void *slots[];
};

INTERNAL_DEFINITION struct pool array_pools[ARRAY_POOLS] = {
    {.record_size = 64}, {.record_size = 256}, {.record_size = KIB}};

static struct pool *pool_for_capacity(size_t capacity) {
    return capacity == 0 ? NULL : &array_pools[(capacity > 6) + (capacity > 30)];
}

static struct bin_array *array_of_bin(const struct bins *bins, size_t bin) {
    return (struct bin_array *)((char *)(bin_blocks(bins, bin) - 1) - sizeof(struct bin_array));
}

void bin_end_flush(struct bins *bins, size_t bin, size_t held, size_t count) {
    void **const blocks = bin_blocks(bins, bin);
    const size_t left = held - count;
    if (left != 0)
        memmove((void *)blocks, (void *)(blocks + count), left * sizeof *blocks);
    bin_move_top(bins, bin, (ptrdiff_t)left);
}

bool bin_resize(struct bins *bins, size_t bin, size_t capacity) {
    const size_t count = bin_count(bins, bin);
    ASSERT(count <= capacity && capacity <= 126);
    struct pool *const old_pool = pool_for_capacity(bin_capacity(bins, bin));
    struct pool *const pool = pool_for_capacity(capacity);
    struct bin_array *const old = old_pool == NULL ? NULL : array_of_bin(bins, bin);
    struct bin_array *const array = pool == old_pool ? old : pool == NULL ? NULL : pool_take(pool);
    if (array == NULL && pool != NULL)
        return false;
    if (array != old && array != NULL && old != NULL)
        memcpy((void *)(array->slots + 1), (void *)(old->slots + 1), count * sizeof(void *));
    const uintptr_t start = array == NULL ? 0 : (uintptr_t)array->slots - (uintptr_t)bins;
    bins->capacity_bytes += (capacity - bin_capacity(bins, bin)) * class_size(bin);
    atomic_store_explicit(&bins->capacities[bin], (uint16_t)capacity, memory_order_relaxed);
    atomic_store_explicit(&bins->tops[bin], start + count * sizeof(void *), memory_order_relaxed);
    atomic_store_explicit(&bins->ends[bin], start + capacity * sizeof(void *),
                          memory_order_relaxed);
    if (array != old && old != NULL)
        pool_give(old_pool, &old->link);
    return true;
}

/* Any top that the bin has ever had lies in an array, which is never unmapped. */
bool bin_holds(const struct bins *bins, size_t bin, const void *block) {
    void *const volatile *slot =
        bin_slot(bins, atomic_load_explicit(&bins->tops[bin], memory_order_relaxed));
    for (const void *seen; (seen = *slot) != NULL; slot--)
        if (seen == block)
            return true;
    return false;
}
