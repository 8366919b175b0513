/* Shared numbers that order no other memory: sizes, totals and hints for policy. A stale value
 * makes a decision a little worse, never wrong, so every access is relaxed. */
#ifndef SHALE_BASE_COUNTER_H
#define SHALE_BASE_COUNTER_H

#include "base/compiler.h"

typedef _Atomic size_t counter;

static inline size_t counter_get(counter *number) {
    return atomic_load_explicit(number, memory_order_relaxed);
}

/* For a counter whose subtractions may arrive before the matching additions. */
static inline size_t counter_get_or_zero(counter *number) {
    const size_t value = counter_get(number);
    return value > PTRDIFF_MAX ? 0 : value;
}

static inline void counter_set(counter *number, size_t value) {
    atomic_store_explicit(number, value, memory_order_relaxed);
}

/* Returns the new value. */
static inline size_t counter_add(counter *number, size_t amount) {
    return atomic_fetch_add_explicit(number, amount, memory_order_relaxed) + amount;
}

static inline void counter_subtract(counter *number, size_t amount) {
    atomic_fetch_sub_explicit(number, amount, memory_order_relaxed);
}

/* Returns the value and leaves zero. */
static inline size_t counter_drain(counter *number) {
    return counter_get(number) == 0 ? 0 : atomic_exchange_explicit(number, 0, memory_order_relaxed);
}

/* Of the threads that saw the same value, this is true for one. */
static inline bool counter_replace(counter *number, size_t seen, size_t value) {
    return atomic_compare_exchange_strong_explicit(number, &seen, value, memory_order_relaxed,
                                                   memory_order_relaxed);
}

#endif
