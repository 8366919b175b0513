/* A bin starts with no capacity and doubles with each trip, up to the limit that core/depth.h gives
 * for the thread's allowance. A review sets that allowance, and halves the bins that went unused.
 * The cache of a sleeping thread is out of everyone's reach, so all but a little of its capacity
 * is granted from a budget for the process. */
#include "core/cache.h"

#include "base/options.h"
#include "core/bin.h"
#include "core/depth.h"
#include "core/housekeeping.h"
#include "core/large.h"
#include "os/report.h"
#include "pages/filling.h"

#define GRANT_STEP (32 * KIB)

INTERNAL_DEFINITION struct cache empty_cache = {.near_number = UINTPTR_MAX};
INTERNAL_DEFINITION struct pool cache_pool = {.record_size = sizeof(struct cache),
                                              .link_offset = offsetof(struct cache, link)};

static struct {
    _Alignas(CACHE_LINE) counter granted;
    _Alignas(CACHE_LINE) counter alerted_at;
    _Alignas(CACHE_LINE) counter drains_asked;
} all_caches;

static size_t grant_needed(size_t capacity_bytes) {
    return round_up(excess(capacity_bytes, CACHE_UNGRANTED), GRANT_STEP);
}

static void set_grant(struct cache *cache, size_t bytes) {
    if (bytes != cache->granted)
        counter_add(&all_caches.granted, bytes - cache->granted);
    cache->granted = bytes;
}

/* The bytes of capacity that the cache could add now. */
static size_t room_to_grow(const struct cache *cache) {
    const size_t others = excess(counter_get_or_zero(&all_caches.granted), cache->granted);
    const size_t grant = depth_grant(counter_get(&heap_usage.footprint), option(OPTION_LIMIT),
                                     others, cache->trips_unbroken);
    return excess(smaller(cache->allowance, CACHE_UNGRANTED + round_down(grant, GRANT_STEP)),
                  cache->capacity_bytes);
}

static NOINLINE void deepen_bin(struct cache *cache, size_t bin, bool swinging) {
    const size_t capacity = bin_capacity(cache, bin);
    const size_t size = class_size(bin);
    size_t wanted = smaller(larger(2 * capacity + 1, bin < SMALL_END ? 7 : 1),
                            depth_limit(size, cache->allowance, swinging));
    if (wanted > capacity)
        wanted = smaller(wanted, capacity + room_to_grow(cache) / size);
    if (wanted > capacity) {
        bin_resize(cache, bin, wanted);
        set_grant(cache, grant_needed(cache->capacity_bytes));
    }
}

/* Returns how many blocks the trip should move: all that the bin holds if the last one went the
 * same way, and otherwise half, which leaves room for either. */
ALWAYS_INLINE size_t note_trip(struct cache *cache, size_t bin, enum trip trip) {
    struct bin_use *const use = &cache->uses[bin];
    const bool turned = use->last_trip != trip && use->last_trip != TRIP_OTHER;
    const bool swinging = turned && depth_could_hold(class_size(bin), use->moved);
    use->last_trip = (uint8_t)trip;
    use->tripped = true;
    cache->trips++;
    if (swinging || bin_capacity(cache, bin) == 0 ||
        (bin_capacity(cache, bin) < BIN_USUAL_BLOCKS &&
         (bin_capacity(cache, bin) + 1) * class_size(bin) * BIN_USUAL_SHARE <= cache->allowance))
        deepen_bin(cache, bin, swinging);
    const size_t batch =
        bin >= SMALL_END && trip == TRIP_TO_TAKE
            ? 1
            : clamp((bin_capacity(cache, bin) + turned) >> turned, 1, BLOCKS_PER_TRIP);
    use->moved = (uint16_t)smaller((turned ? 0 : use->moved) + batch, UINT16_MAX);
    return batch;
}

/* Every bin shrinks in the same proportion, and to its limit. The fast paths leave no record, so a
 * bin counts as unused if it made no trip and holds as many blocks as before. A busy one that is
 * mistaken for that soon grows again. */
static void fit_bins(struct cache *cache, size_t allowance, bool halve_unused) {
    const size_t total = larger(cache->capacity_bytes, allowance);
    cache->allowance = allowance;
    for (size_t bin = 1; bin < BIN_COUNT; bin++) {
        struct bin_use *const use = &cache->uses[bin];
        const size_t capacity = bin_capacity(cache, bin);
        if (capacity == 0)
            continue;
        const bool unused =
            halve_unused && !use->tripped && use->count_when_tidied == bin_count(cache, bin);
        const size_t fitting = smaller((capacity >> unused) * allowance / total,
                                       depth_limit(class_size(bin), allowance, true));
        if (fitting < capacity)
            bin_resize(cache, bin, fitting);
        if (halve_unused) {
            use->tripped = false;
            use->count_when_tidied = (uint16_t)bin_count(cache, bin);
        }
    }
    ASSERT(cache->capacity_bytes <= allowance);
    set_grant(cache, grant_needed(cache->capacity_bytes));
}

static void set_tick(struct cache *cache, size_t calls) {
    cache->tick_calls = calls;
    atomic_store_explicit(&cache->countdown, (ptrdiff_t)calls, memory_order_relaxed);
}

static NOINLINE void look_at_clock(struct cache *cache, bool counted_out) {
    const uint64_t now = os_microseconds();
    const uint64_t elapsed = now - cache->looked_at;
    if (counted_out || elapsed > TICK_PERIOD)
        set_tick(cache, depth_tick_calls(cache->tick_calls, elapsed));
    cache->looked_at = cache->visit.now = now;
    if (cache->trips >= TRIPS_PER_REVIEW || now - cache->reviewed_at >= REVIEW_PERIOD) {
        cache->visit.shard = central_shard();
        const size_t allowance =
            depth_allowance(cache->allowance, cache->trips, now - cache->reviewed_at);
        const bool tidying = now - cache->tidied_at >= UNUSED_BIN_TIME;
        if (tidying || allowance < cache->allowance)
            fit_bins(cache, allowance, tidying);
        cache->allowance = allowance;
        cache->tidied_at = tidying ? now : cache->tidied_at;
        const bool rested = elapsed > REVIEW_PERIOD || cache->allowance <= CACHE_UNGRANTED;
        cache->trips_unbroken = rested ? 0 : cache->trips_unbroken + cache->trips;
        cache->trips = 0;
        cache->reviewed_at = now;
    }
}

void cache_drain_if_asked(struct cache *cache) {
    const size_t asked = counter_get(&all_caches.drains_asked);
    if (UNLIKELY(cache->drains_seen != asked)) {
        cache->drains_seen = asked;
        cache_drain(cache);
    }
}

struct visit *cache_begin_trip(struct cache *cache, struct visit *spare) {
    if (cache == &empty_cache) {
        *spare = (struct visit){.shard = central_shard(), .now = os_microseconds()};
        return spare;
    }
    cache_drain_if_asked(cache);
    const bool counted_out = cache_count_down(cache);
    if (counted_out || cache->trips >= TRIPS_PER_REVIEW)
        look_at_clock(cache, counted_out);
    return &cache->visit;
}

/* Makes every thread look at the clock on its next call. If the owner's own store undoes this one,
 * it is busy, and will look soon enough. */
static void alert_all_caches(uint64_t now) {
    const size_t last = counter_get(&all_caches.alerted_at);
    if (now < last + REVIEW_PERIOD || !counter_replace(&all_caches.alerted_at, last, now))
        return;
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--) {
        struct cache *const cache = pool_at(&cache_pool, index);
        if (atomic_load_explicit(&cache->countdown, memory_order_relaxed) > 0)
            atomic_store_explicit(&cache->countdown, 0, memory_order_relaxed);
    }
}

/* A thread whose frees are shrinking the heap may be about to fall silent. So it sees to it that
 * anyone's light traffic will be noticed. */
static NOINLINE void prepare_for_silence(struct cache *cache) {
    alert_all_caches(cache->looked_at);
    if (cache->tick_calls > TICK_CALLS_IN_SURPLUS)
        set_tick(cache, TICK_CALLS_IN_SURPLUS);
}

/* It also keeps fewer blocks, each of which may pin a slab. This takes the place of a round. */
static NOINLINE void shrink_after_purge(struct cache *cache) {
    cache->has_purged = false;
    if (cache->allowance > ALLOWANCE_AFTER_PURGE)
        fit_bins(cache, larger(cache->allowance / 2, ALLOWANCE_AFTER_PURGE), false);
    cache->visit.pause = BLOCKS_BETWEEN_ROUNDS;
}

void cache_end_trip(struct cache *cache, struct visit *visit, enum trip trip) {
    if (cache == &empty_cache)
        central_report(visit);
    if (UNLIKELY(cache->has_purged) && visit->pause == 0)
        shrink_after_purge(cache);
    if (LIKELY(!visit->changed && visit->now == 0 && housekeeping_surplus() != SURPLUS_DUE))
        return;
    const bool purged = housekeeping_after_trip(visit);
    if (cache == &empty_cache || trip != TRIP_TO_GIVE)
        return;
    cache->has_purged |= purged && cache->allowance > ALLOWANCE_AFTER_PURGE;
    if (housekeeping_surplus() != SURPLUS_NONE)
        prepare_for_silence(cache);
}

void *cache_allocate(struct cache *cache, size_t size_class) {
    void *block[1] = {cache_pop_class(cache, size_class)};
    if (block[0] != NULL)
        return block[0];
    struct visit spare;
    struct visit *const visit = cache_begin_trip(cache, &spare);
    if (cache == &empty_cache) {
        if (central_take(visit, size_class, block + 1, 1) == 0)
            block[0] = NULL;
    } else if (bin_count(cache, size_class) != 0) {
        block[0] = bin_pop(cache, size_class);
    } else {
        block[0] = bin_refill(cache, size_class, note_trip(cache, size_class, TRIP_TO_TAKE));
    }
    cache_end_trip(cache, visit, TRIP_TO_TAKE);
    return block[0];
}

/* Afterwards the bin has room, unless it has no capacity. */
static void make_room_in_bin(struct cache *cache, size_t bin, const void *block) {
    struct leaf *const leaf = leaf_of(block);
    if (leaf != NULL) {
        cache->near = leaf;
        cache->near_number = leaf->number;
    }
    const size_t batch = note_trip(cache, bin, TRIP_TO_GIVE);
    if (bin_count(cache, bin) == bin_capacity(cache, bin))
        bin_flush(cache, bin, excess(bin_capacity(cache, bin), batch));
}

void cache_report_twice(const void *block, size_t size_class) {
    report_misuse("double free", block, class_size(size_class));
}

void cache_free(struct cache *cache, size_t size_class, void *block) {
    const bool cacheable = cache != &empty_cache && bin_of_address(block) != 0;
    if (cacheable && cache_push_class(cache, size_class, block))
        return;
    if (*cache_slot(cache, SETTLED(uintptr_t, cache->tops[size_class])) == block)
        cache_report_twice(block, size_class);
    struct visit spare;
    struct visit *const visit = cache_begin_trip(cache, &spare);
    if (cacheable)
        make_room_in_bin(cache, size_class, block);
    if (!cacheable || !cache_push_class(cache, size_class, block))
        central_give(visit, size_class, &block, 1);
    cache_end_trip(cache, visit, TRIP_TO_GIVE);
}

/* A span is rounded up to its class only if its bin could keep it afterwards. */
void *cache_allocate_large(struct cache *cache, size_t size, size_t alignment, unsigned flags) {
    const size_t fitted = large_fitted_size(size, alignment, flags);
    const bool has_bin = cache != &empty_cache && alignment <= UNIT && size_is_middling(fitted);
    const size_t bin = has_bin ? class_of_middling_size(fitted) : 0;
    /* Only mallopt makes a span of such a block. Cached ones would divide the program's pool. */
    if (size > MAPPING_ALWAYS && option(OPTION_MAP_ABOVE) >= size && cache != &empty_cache)
        cache_drain(cache);
    struct visit spare;
    void *block = cache_pop_middling(cache, bin);
    if (block == NULL) {
        struct visit *const visit = cache_begin_trip(cache, &spare);
        block = cache_pop_middling(cache, bin);
        if (block == NULL) {
            if (has_bin)
                note_trip(cache, bin, TRIP_TO_TAKE);
            block = large_allocate(visit, bin_capacity(cache, bin) != 0 ? class_size(bin) : size,
                                   alignment, flags);
            flags = 0;
        }
        cache_end_trip(cache, visit, TRIP_TO_TAKE);
    }
    if (flags & ALLOCATE_ZEROED)
        filling_clear(block, class_size(bin));
    return block;
}

void cache_free_large(struct cache *cache, void *block) {
    if (cache_push_middling(cache, block))
        return;
    struct visit spare;
    struct visit *const visit = cache_begin_trip(cache, &spare);
    const size_t size = large_size(block);
    if (cache != &empty_cache && size_is_middling(size))
        make_room_in_bin(cache, class_of_middling_size(size), block);
    if (!cache_push_middling(cache, block))
        large_free(visit, block);
    cache_end_trip(cache, visit, TRIP_TO_GIVE);
}

void cache_begin(struct cache *cache) {
    cache->near_number = UINTPTR_MAX;
    cache->visit = (struct visit){.shard = central_shard()};
    cache->allowance = ALLOWANCE_FIRST;
    cache->trips_unbroken = 0;
    cache->trips = excess(TRIPS_PER_REVIEW, CALLS_BEFORE_CACHE);
    set_tick(cache, TICK_CALLS_IN_SURPLUS);
    cache->looked_at = cache->reviewed_at = cache->tidied_at = os_microseconds();
    cache->drains_seen = counter_get(&all_caches.drains_asked);
}

void cache_drain(struct cache *cache) {
    for (size_t bin = 1; bin < BIN_COUNT && cache->capacity_bytes != 0; bin++)
        if (bin_capacity(cache, bin) != 0)
            bin_resize(cache, bin, 0);
    ASSERT(cache->capacity_bytes == 0);
    cache->allowance = 0;
    set_grant(cache, 0);
    central_report(&cache->visit);
}

void cache_ask_all_to_drain(void) {
    counter_add(&all_caches.drains_asked, 1);
}

void cache_forget_other_grants(const struct cache *cache) {
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--) {
        struct cache *const other = pool_at(&cache_pool, index);
        if (other != cache && other->granted != 0)
            other->granted = 0;
    }
    counter_set(&all_caches.granted, cache->granted);
}
