/* Bins start with no capacity, double with each trip to the central list, and are halved when a
 * review finds them unused. The cache of a parked thread is out of everyone's reach, so capacity
 * beyond a small minimum has to be earned by work and granted from a budget for the process. */
#include "core/cache.h"

#include "base/options.h"
#include "core/retention.h"
#include "os/report.h"
#include "pages/span.h"
#include "pages/usage.h"

/* The usual depth of a bin. */
#ifndef BIN_MAX_BLOCKS
#define BIN_MAX_BLOCKS 64
#endif
#define BIN_USUAL_BYTES (16 * KIB)
#define BIN_MIN_BLOCKS 4

/* In a hurried thread, a bin may be this many times deeper to refill in larger batches, or as deep
 * as the next two allow if that would keep the blocks that it flushes and then fetches again. */
#define BIN_HURRIED_FACTOR 16
#define BIN_DEEP_BLOCKS (128 * BIN_MAX_BLOCKS)
#define BIN_DEEP_BYTES MIB

/* However much the sleepers hold, every bin may have the first. All together may have the second,
 * or the third once the thread has worked for a whole review. */
#define BIN_FREE_BYTES (2 * KIB)
#define NEW_THREAD_BYTES (16 * KIB)
#define THREAD_FREE_BYTES (64 * KIB)

#define THREAD_MAX_BYTES (2 * MIB)
#define GRANT_STEP (32 * KIB)

#ifndef TRIPS_PER_REVIEW
#define TRIPS_PER_REVIEW 512
#endif

static void *no_slots[1];

#define NO_BIN (no_slots + 1)
#define EIGHT_TIMES(...)                                                                           \
    __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__,     \
        __VA_ARGS__
#define NO_BINS NO_BIN, EIGHT_TIMES(NO_BIN, EIGHT_TIMES(NO_BIN))
_Static_assert(CLASS_COUNT == 1 + 8 * 9, "NO_BINS covers every class");

INTERNAL_DEFINITION struct cache empty_cache = {.tops = {NO_BINS}, .ends = {NO_BINS}};

/* On a line of its own, since every trip of every thread reads its neighbours. */
static struct {
    _Alignas(CACHE_LINE) counter bytes;
} granted_to_all;

static counter flushes_asked;

static size_t bin_capacity(struct cache *cache, size_t size_class) {
    return atomic_load_explicit(&cache->uses[size_class].capacity, memory_order_relaxed);
}

static void **bin_slots(struct cache *cache, size_t size_class) {
    return atomic_load_explicit(&cache->ends[size_class], memory_order_relaxed) -
           bin_capacity(cache, size_class);
}

size_t cache_bin_count(struct cache *cache, size_t size_class) {
    const uintptr_t top =
        (uintptr_t)atomic_load_explicit(&cache->tops[size_class], memory_order_relaxed);
    const uintptr_t end =
        (uintptr_t)atomic_load_explicit(&cache->ends[size_class], memory_order_relaxed);
    return excess(bin_capacity(cache, size_class), (end - top) / sizeof(void *));
}

static void set_bin(struct cache *cache, size_t size_class, void **slots, size_t count,
                    size_t capacity) {
    ASSERT(count <= capacity && slots[-1] == NULL);
    cache->capacity_bytes += (capacity - bin_capacity(cache, size_class)) * class_size(size_class);
    atomic_store_explicit(&cache->uses[size_class].capacity, (uint16_t)capacity,
                          memory_order_relaxed);
    atomic_store_explicit(&cache->tops[size_class], slots + count, memory_order_relaxed);
    atomic_store_explicit(&cache->ends[size_class], slots + capacity, memory_order_relaxed);
}

/* Returns the oldest blocks until `keep` are left. True if they lay together in their slabs. */
static bool flush_bin(struct cache *cache, size_t size_class, size_t keep) {
    const size_t surplus = excess(cache_bin_count(cache, size_class), keep);
    if (surplus == 0)
        return false;
    void **const slots = bin_slots(cache, size_class);
    const size_t runs = central_give(&cache->visit, size_class, slots, surplus);
    if (keep != 0)
        memmove(slots, slots + surplus, keep * sizeof *slots);
    atomic_store_explicit(&cache->tops[size_class], slots + keep, memory_order_relaxed);
    return runs <= 1 + surplus / 8;
}

static void shrink_bin(struct cache *cache, size_t size_class, size_t capacity) {
    flush_bin(cache, size_class, capacity);
    set_bin(cache, size_class, capacity == 0 ? no_slots + 1 : bin_slots(cache, size_class),
            cache_bin_count(cache, size_class), capacity);
}

/* Gives a bin a new array from the unused end of the cache's slots. */
static void move_bin(struct cache *cache, size_t size_class, size_t capacity) {
    void **const slots = cache->slots + cache->slots_used + 1;
    const size_t count = cache_bin_count(cache, size_class);
    cache->slots_used += (uint32_t)capacity + 1;
    slots[-1] = NULL;
    memcpy(slots, bin_slots(cache, size_class), count * sizeof *slots);
    set_bin(cache, size_class, slots, count, capacity);
}

/* Moves every bin to `slots`, which may be NULL if none has any capacity. */
static void replace_slots(struct cache *cache, void **slots, size_t size) {
    void **const old = cache->slots;
    const size_t old_count = atomic_load_explicit(&cache->slot_count, memory_order_relaxed);
    cache->slots = slots;
    cache->slots_used = 0;
    atomic_store_explicit(&cache->slot_count, (uint32_t)(size / sizeof *slots),
                          memory_order_relaxed);
    for (size_t size_class = 1; slots != NULL && size_class < CLASS_COUNT; size_class++)
        if (bin_capacity(cache, size_class) != 0)
            move_bin(cache, size_class, bin_capacity(cache, size_class));
    if (old != NULL)
        span_free((void *)old, old_count * sizeof *old);
}

static bool provide_slots(struct cache *cache, size_t count) {
    if (cache->slots_used + count <= atomic_load_explicit(&cache->slot_count, memory_order_relaxed))
        return true;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        count += bin_capacity(cache, size_class) + 1;
    const size_t size = round_up((count + count / 2) * sizeof(void *), UNIT);
    void **const slots = (void **)span_allocate(size, UNIT, false);
    if (slots != NULL)
        replace_slots(cache, slots, size);
    return slots != NULL;
}

static size_t process_budget(void) {
    return 4 * MIB + option(OPTION_CPUS) * MIB + counter_get(&heap_usage.footprint) / 128;
}

static bool afford_capacity(struct cache *cache, size_t extra) {
    const size_t total = cache->capacity_bytes + extra;
    if (cache->trips < TRIPS_PER_REVIEW)
        return total <= NEW_THREAD_BYTES;
    const size_t lacking = round_up(excess(total, THREAD_FREE_BYTES + cache->granted), GRANT_STEP);
    if (lacking == 0)
        return true;
    if (total > THREAD_MAX_BYTES || counter_get(&granted_to_all.bytes) + lacking > process_budget())
        return false;
    counter_add(&granted_to_all.bytes, lacking);
    cache->granted += lacking;
    return true;
}

static void return_unused_grant(struct cache *cache) {
    const size_t needed = round_up(excess(cache->capacity_bytes, THREAD_FREE_BYTES), GRANT_STEP);
    if (cache->granted > needed) {
        counter_subtract(&granted_to_all.bytes, cache->granted - needed);
        cache->granted = needed;
    }
}

static size_t usual_capacity(size_t size_class) {
    const size_t fitting = BIN_USUAL_BYTES >> (highest_bit(class_size(size_class) - 1) + 1);
    return smaller(larger(fitting, BIN_MIN_BLOCKS), BIN_MAX_BLOCKS);
}

static NOINLINE void grow_bin(struct cache *cache, size_t size_class, size_t most) {
    const size_t block_size = class_size(size_class);
    const size_t old = bin_capacity(cache, size_class);
    const size_t capacity = smaller(old != 0 ? 2 * old : block_size <= 256 ? 8 : 1, most);
    if ((capacity * block_size <= BIN_FREE_BYTES ||
         afford_capacity(cache, (capacity - old) * block_size)) &&
        provide_slots(cache, capacity + 1))
        move_bin(cache, size_class, capacity);
}

/* Returns how many blocks to fetch. A bin that is only ever emptied is filled to the top; any other
 * keeps room for what will come back. */
static size_t size_bin_for_refill(struct cache *cache, size_t size_class) {
    const size_t capacity = bin_capacity(cache, size_class);
    const size_t flushed = cache->uses[size_class].flushed;
    size_t most = usual_capacity(size_class);
    cache->uses[size_class].flushed = 0;
    if (cache->hurried) {
        const size_t swing = capacity + flushed;
        if (flushed != 0 && swing <= BIN_DEEP_BLOCKS &&
            swing * class_size(size_class) <= BIN_DEEP_BYTES)
            most = smaller(BIN_DEEP_BLOCKS, BIN_DEEP_BYTES / class_size(size_class));
        else
            most *= BIN_HURRIED_FACTOR;
    }
    if (capacity >= most)
        return flushed == 0 ? smaller(capacity, most) : (capacity + 1) / 2;
    grow_bin(cache, size_class, most);
    return (bin_capacity(cache, size_class) + 1) / 2;
}

/* Makes room for one block, unless the bin can have no capacity. One that goes on overflowing is
 * emptied whole. It gains nothing by being deep, and each block in it pins a slab. */
static void make_room_in_bin(struct cache *cache, size_t size_class) {
    struct bin_use *const use = &cache->uses[size_class];
    const size_t usual = usual_capacity(size_class);
    if (bin_capacity(cache, size_class) < usual)
        grow_bin(cache, size_class, usual);
    const size_t capacity = bin_capacity(cache, size_class);
    if (cache_bin_count(cache, size_class) < capacity)
        return;
    const size_t keep = use->flushed >= capacity ? 0 : capacity / 2;
    const size_t flushed = use->flushed + capacity - keep;
    use->flushed = (uint16_t)smaller(flushed, UINT16_MAX);
    const bool together = flush_bin(cache, size_class, keep);
    const size_t most = together && cache->hurried ? usual * BIN_HURRIED_FACTOR : usual;
    if (capacity < most)
        grow_bin(cache, size_class, most);
    else if (capacity > most && keep == 0 &&
             (flushed > BIN_DEEP_BLOCKS || flushed * class_size(size_class) > BIN_DEEP_BYTES))
        shrink_bin(cache, size_class, larger(most, capacity / 2));
}

/* The fast paths leave no record, so a bin counts as unused if it made no trip and holds as many
 * blocks as before. A busy one that is mistaken for that soon grows again. */
static NOINLINE void review_cache(struct cache *cache) {
    const uint64_t now = os_milliseconds();
    const bool calm = now != cache->reviewed_at && !cache->hurried;
    cache->hurried = now == cache->reviewed_at;
    cache->reviewed_at = now;
    cache->visit.shard = central_shard();
    cache->visit.news = true;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct bin_use *const use = &cache->uses[size_class];
        const size_t capacity = bin_capacity(cache, size_class);
        if (capacity == 0)
            continue;
        const bool deep = capacity > usual_capacity(size_class);
        if (deep ? calm
                 : !use->tripped && use->count_at_review == cache_bin_count(cache, size_class))
            shrink_bin(cache, size_class, capacity / 2);
        use->tripped = false;
        use->count_at_review = (uint16_t)cache_bin_count(cache, size_class);
    }
    return_unused_grant(cache);
}

void cache_drain_if_asked(struct cache *cache) {
    const size_t asked = counter_get(&flushes_asked);
    if (UNLIKELY(cache->flushes_seen != asked)) {
        cache->flushes_seen = asked;
        cache_drain(cache);
    }
}

ALWAYS_INLINE void begin_trip(struct cache *cache, size_t size_class) {
    cache_drain_if_asked(cache);
    cache->uses[size_class].tripped = true;
    if (++cache->trips % TRIPS_PER_REVIEW == 0)
        review_cache(cache);
}

static void end_trip(struct visit *visit) {
    if (visit->news) {
        visit->news = false;
        retention_check();
    }
}

static NOINLINE void *allocate_without_cache(size_t size_class) {
    struct visit visit = {.shard = central_shard()};
    void *block = NULL;
    central_take(&visit, size_class, &block + 1, 1);
    central_report(&visit);
    end_trip(&visit);
    return block;
}

static NOINLINE void free_without_cache(size_t size_class, void *block) {
    struct visit visit = {.shard = central_shard()};
    central_give(&visit, size_class, &block, 1);
    central_report(&visit);
    end_trip(&visit);
}

/* Returns one of the `wanted` blocks, and puts the rest in the bin, which is empty. */
static void *refill_bin(struct cache *cache, size_t size_class, size_t wanted) {
    void *single;
    void **const slots = wanted == 1 ? &single : bin_slots(cache, size_class);
    const size_t taken = central_take(&cache->visit, size_class, slots + wanted, wanted);
    if (taken <= 1)
        return taken == 0 ? NULL : slots[wanted - 1];
    if (taken < wanted)
        memmove(slots, slots + wanted - taken, taken * sizeof *slots);
    atomic_store_explicit(&cache->tops[size_class], slots + taken - 1, memory_order_relaxed);
    return slots[taken - 1];
}

void *cache_allocate(struct cache *cache, size_t size_class) {
    void *const cached = cache_pop_class(cache, size_class);
    if (cached != NULL)
        return cached;
    if (cache == &empty_cache)
        return allocate_without_cache(size_class);
    begin_trip(cache, size_class);
    void *const block =
        refill_bin(cache, size_class, larger(size_bin_for_refill(cache, size_class), 1));
    end_trip(&cache->visit);
    return block;
}

void cache_free(struct cache *cache, size_t size_class, void *block) {
    if (cache_push_class(cache, size_class, block))
        return;
    if (atomic_load_explicit(&cache->tops[size_class], memory_order_relaxed)[-1] == block)
        report_misuse("double free", block, class_size(size_class));
    if (cache == &empty_cache) {
        free_without_cache(size_class, block);
        return;
    }
    begin_trip(cache, size_class);
    make_room_in_bin(cache, size_class);
    if (!cache_push_class(cache, size_class, block))
        central_give(&cache->visit, size_class, &block, 1);
    end_trip(&cache->visit);
}

void cache_begin(struct cache *cache) {
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
        set_bin(cache, size_class, no_slots + 1, 0, 0);
    cache->visit = (struct visit){.shard = central_shard()};
    cache->trips = 0;
    cache->hurried = false;
    cache->flushes_seen = counter_get(&flushes_asked);
}

void cache_drain(struct cache *cache) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        if (bin_capacity(cache, size_class) != 0)
            shrink_bin(cache, size_class, 0);
    ASSERT(cache->capacity_bytes == 0);
    replace_slots(cache, NULL, 0);
    return_unused_grant(cache);
    central_report(&cache->visit);
    cache->visit.news = true;
}

void cache_ask_all_to_drain(void) {
    counter_add(&flushes_asked, 1);
}
