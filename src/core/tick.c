#include "core/tick.h"

INTERNAL_DEFINITION struct requests requests;

static _Atomic(void (*)(void)) request_hook;

void tick_on_request(void (*hook)(void)) {
    atomic_store_explicit(&request_hook, hook, memory_order_release);
}

/* Whether that part of the count has changed since the thread last asked. */
static bool catch_up(struct cache *cache, size_t part) {
    const size_t change = (cache->requests_seen ^ counter_get(&requests.count)) & part;
    cache->requests_seen ^= change;
    return change != 0;
}

void tick_drain_if_asked(struct cache *cache) {
    if (catch_up(cache, ~(REQUESTS_ONE_DRAIN - 1)))
        cache_drain(cache);
}

static void serve_if_asked(struct cache *cache) {
    void (*const hook)(void) = atomic_load_explicit(&request_hook, memory_order_acquire);
    if (hook != NULL && catch_up(cache, REQUESTS_ONE_DRAIN - 1))
        hook();
}

static void look_at_clock(struct cache *cache) {
    const uint64_t now = os_microseconds();
    const uint64_t elapsed = now - cache->looked_at;
    const size_t calls = cache->tick_calls;
    cache->tick_calls = elapsed > TICK_PERIOD ? larger(calls * TICK_PERIOD / elapsed, 1)
                                              : smaller(calls + calls / 16 + 1, TICK_CALLS_MAX);
    atomic_store_explicit(&cache->countdown, (ptrdiff_t)cache->tick_calls - 1,
                          memory_order_relaxed);
    if (elapsed == 0 && housekeeping_surplus() != SURPLUS_DUE)
        return;
    cache->looked_at = cache->caller.now = now;
    cache->caller.shard = usage_shard();
    if (now - cache->decayed_at >= BIN_DECAY_PERIOD) {
        cache->decayed_at = now;
        cache_decay(cache);
    }
}

NOINLINE struct caller *tick_begin_slowly(struct cache *cache, struct caller *spare) {
    if (cache == &empty_cache) {
        *spare = (struct caller){.shard = usage_shard(), .now = os_microseconds(), .changed = true};
        return spare;
    }
    serve_if_asked(cache);
    tick_drain_if_asked(cache);
    if (atomic_load_explicit(&cache->countdown, memory_order_relaxed) < 0)
        look_at_clock(cache);
    return &cache->caller;
}

/* Makes every thread look at the clock on its next call. If the owner's own store undoes this one,
 * it is busy, and will look soon enough. */
static void alert_all_caches(uint64_t now) {
    static counter alerted_at;
    const size_t last = counter_get(&alerted_at);
    if (now < last + BIN_DECAY_PERIOD || !counter_replace(&alerted_at, last, now))
        return;
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--) {
        struct cache *const cache = pool_at(&cache_pool, index);
        if (atomic_load_explicit(&cache->countdown, memory_order_relaxed) > 0)
            atomic_store_explicit(&cache->countdown, 0, memory_order_relaxed);
    }
}

NOINLINE void tick_end_slowly(struct cache *cache, struct caller *caller, enum miss miss) {
    housekeeping_after_miss(caller);
    if (cache == &empty_cache)
        usage_report(caller);
    const enum surplus surplus = housekeeping_surplus();
    if (cache == &empty_cache || surplus == SURPLUS_NONE ||
        (miss != MISS_FULL && surplus != SURPLUS_DUE))
        return;
    if (miss == MISS_FULL)
        alert_all_caches(cache->looked_at);
    const ptrdiff_t most = surplus == SURPLUS_DUE ? BLOCKS_BETWEEN_ROUNDS : TICK_CALLS_IN_SURPLUS;
    if (atomic_load_explicit(&cache->countdown, memory_order_relaxed) > most)
        atomic_store_explicit(&cache->countdown, most, memory_order_relaxed);
}
