#include "core/bin.h"

#include "core/large.h"
#include "os/report.h"

/* It starts with NULL, and the oldest block follows. */
static void **bin_array(struct cache *cache, size_t bin) {
    return cache_slot(cache, atomic_load_explicit(&cache->ends[bin], memory_order_relaxed)) -
           bin_capacity(cache, bin);
}

static void set_place(struct cache *cache, _Atomic uintptr_t *place, void **slot) {
    atomic_store_explicit(place, (uintptr_t)slot - (uintptr_t)cache, memory_order_relaxed);
}

void *bin_pop(struct cache *cache, size_t bin) {
    void **const top = bin_array(cache, bin) + bin_count(cache, bin);
    set_place(cache, &cache->tops[bin], top - 1);
    return *top;
}

void *bin_refill(struct cache *cache, size_t bin, size_t wanted) {
    ASSERT(bin_count(cache, bin) == 0 && wanted <= larger(bin_capacity(cache, bin), 1));
    void *single[2];
    void **const array = wanted == 1 ? single : bin_array(cache, bin);
    const size_t taken = central_take(&cache->visit, bin, array + 1 + wanted, wanted);
    if (taken <= 1)
        return taken == 0 ? NULL : array[wanted];
    if (taken < wanted)
        memmove((void *)(array + 1), (void *)(array + 1 + wanted - taken), taken * sizeof *array);
    set_place(cache, &cache->tops[bin], array + taken - 1);
    return array[taken];
}

void bin_flush(struct cache *cache, size_t bin, size_t keep) {
    const size_t surplus = excess(bin_count(cache, bin), keep);
    if (surplus == 0)
        return;
    void **const array = bin_array(cache, bin);
    if (bin < SMALL_END)
        cache->trips += central_give(&cache->visit, bin, array + 1, surplus) / SLABS_PER_TRIP;
    else
        for (size_t index = 1; index <= surplus; index++)
            large_release(&cache->visit, array[index], bin, ENTRY_CACHED);
    if (keep != 0)
        memmove((void *)(array + 1), (void *)(array + 1 + surplus), keep * sizeof *array);
    set_place(cache, &cache->tops[bin], array + keep);
}

static size_t array_class(size_t capacity) {
    return capacity == 0 ? 0 : class_of_array(capacity + 1);
}

void bin_resize(struct cache *cache, size_t bin, size_t capacity) {
    const size_t old_capacity = bin_capacity(cache, bin);
    void *arrays[2] = {(void *)bin_array(cache, bin), (void *)&cache->nothing};
    const bool moves = array_class(capacity) != array_class(old_capacity);
    if (moves && capacity != 0 &&
        central_take(&cache->visit, array_class(capacity), arrays + 2, 1) == 0) {
        if (capacity > old_capacity)
            return;
        capacity = 0;
        arrays[1] = (void *)&cache->nothing;
    }
    bin_flush(cache, bin, capacity);
    const size_t count = bin_count(cache, bin);
    void **const array = (void **)arrays[moves];
    if (moves && capacity != 0)
        memcpy((void *)array, arrays[0], (count + 1) * sizeof *array);
    cache->capacity_bytes += (capacity - old_capacity) * class_size(bin);
    atomic_store_explicit(&cache->uses[bin].capacity, (uint16_t)capacity, memory_order_relaxed);
    set_place(cache, &cache->tops[bin], array + count);
    set_place(cache, &cache->ends[bin], array + capacity);
    if (moves && old_capacity != 0)
        central_give(&cache->visit, array_class(old_capacity), arrays, 1);
}
