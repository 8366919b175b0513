/* What every miss begins and ends with: the clock, requests from other threads, and housekeeping.
 */
#ifndef SHALE_CORE_TICK_H
#define SHALE_CORE_TICK_H

#include "core/cache.h"
#include "core/housekeeping.h"

/* One word, so that a miss reads one. Its low half counts the requests from outside the process,
 * whose sender writes those four bytes alone. Its high half counts the requests to drain. */
struct requests {
    _Alignas(CACHE_LINE) counter count;
};

#define REQUESTS_ONE_DRAIN ((size_t)1 << 32)

INTERNAL struct requests requests;

/* From now on, each thread that finds the low half changed calls this, at its next miss or look at
 * the clock. So does a new thread, unless that half is 0. The thread's cache is then in order, and
 * it holds no part of the shared heap. */
INTERNAL void tick_on_request(void (*hook)(void));

/* Makes each thread drain its cache at its next miss or look at the clock. */
static inline void tick_ask_all_to_drain(void) {
    counter_add(&requests.count, REQUESTS_ONE_DRAIN);
}

INTERNAL void tick_drain_if_asked(struct cache *cache);
INTERNAL struct caller *tick_begin_slowly(struct cache *cache, struct caller *spare);
INTERNAL void tick_end_slowly(struct cache *cache, struct caller *caller, enum miss miss);

/* Any dealing with the shared heap goes between these two. `spare` serves empty_cache. */
ALWAYS_INLINE struct caller *tick_begin(struct cache *cache, struct caller *spare) {
    if (UNLIKELY(cache == &empty_cache || count_down(&cache->countdown) ||
                 cache->requests_seen != counter_get(&requests.count)))
        return tick_begin_slowly(cache, spare);
    return &cache->caller;
}

/* A thread that frees while the heap has a surplus may be about to go quiet, so it sees to it that
 * light traffic will be noticed soon. */
ALWAYS_INLINE void tick_end(struct cache *cache, struct caller *caller, enum miss miss) {
    const enum surplus surplus = housekeeping_surplus();
    if (UNLIKELY(caller->changed || caller->now != 0 || surplus == SURPLUS_DUE))
        tick_end_slowly(cache, caller, miss);
    else if (miss == MISS_FULL && surplus != SURPLUS_NONE &&
             atomic_load_explicit(&cache->countdown, memory_order_relaxed) > TICK_CALLS_IN_SURPLUS)
        atomic_store_explicit(&cache->countdown, TICK_CALLS_IN_SURPLUS, memory_order_relaxed);
    caller->freed = 0;
}

#endif
