/* A lane's word is CLOSED, OPENING, or the address of its next unit. It holds the units from there
 * to the end of their granule, and they pass to whoever swaps it: with release and acquire, as they
 * do with `free`. An address means the same however it came back, so there is no ABA problem.
 *
 * A thread that finds its lane OPENING does not wait, and takes small pages. Decay closes a lane
 * whose opener has been stopped, or lost in a fork. */
#include "pages/huge.h"

#include "base/options.h"
#include "pages/backing.h"
#include "pages/search.h"

enum { LANE_CLOSED, LANE_OPENING };

static struct {
    counter count; /* Of lanes in use, less one. It changes only as a lane opens. */
    counter most;  /* The most that have ever been in use, which is 0 in a small heap. */
    counter overrun;
    counter paused_until;
} lanes;

static struct lane {
    _Alignas(CACHE_LINE) _Atomic uintptr_t word;
    counter word_at_decay;
} each_lane[SHARD_COUNT] BULKY;

static _Atomic uintptr_t *word_of_lane(const struct caller *caller) {
    const unsigned others = (unsigned)counter_get(&lanes.count);
    return &each_lane[others == 0 ? 0 : caller->shard % (others + 1)].word;
}

static size_t room_in_lane(uintptr_t word) {
    return word <= LANE_OPENING ? 0 : GRANULE - word % GRANULE;
}

static bool swap_lane(_Atomic uintptr_t *word, uintptr_t seen, uintptr_t next) {
    return atomic_compare_exchange_strong_explicit(word, &seen,
                                                   next % GRANULE == 0 ? LANE_CLOSED : next,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

static void release_rest(struct caller *caller, uintptr_t word) {
    if (room_in_lane(word) == 0)
        return;
    units_release(units_at((void *)word, room_in_lane(word)));
    usage_tally(caller, TALLY_LANES, 0 - room_in_lane(word));
}

static void close_lane(struct caller *caller, _Atomic uintptr_t *word, uintptr_t seen) {
    if (seen != LANE_CLOSED && swap_lane(word, seen, LANE_CLOSED))
        release_rest(caller, seen);
}

bool lanes_have_opened(void) {
    return counter_get(&lanes.most) != 0;
}

bool lane_take(struct caller *caller, size_t size, struct units *taken) {
    if (!lanes_have_opened())
        return false;
    _Atomic uintptr_t *const word = word_of_lane(caller);
    uintptr_t seen;
    do {
        seen = atomic_load_explicit(word, memory_order_relaxed);
        if (room_in_lane(seen) < size)
            return false;
    } while (!swap_lane(word, seen, seen + size));
    usage_tally(caller, TALLY_LANES, 0 - size);
    *taken = units_at((void *)seen, size);
    return true;
}

static bool heap_wants_huge_pages(void) {
    const size_t setting = option(OPTION_HUGE_PAGES);
    if (setting == HUGE_PAGES_NEVER || option(OPTION_RETAIN) - 1 < GRANULE)
        return false;
    return setting == HUGE_PAGES_ALWAYS ||
           (counter_get_or_zero(&heap_usage.totals[TALLY_DENSE]) >= HUGE_SLABS_FROM &&
            os_microseconds() >= counter_get(&lanes.paused_until));
}

bool lane_should_open(const struct caller *caller) {
    return heap_wants_huge_pages() && os_has_huge_pages() &&
           atomic_load_explicit(word_of_lane(caller), memory_order_relaxed) != LANE_OPENING;
}

/* The clock ticks less often than a fault takes, but the sum of many readings is right. */
static void make_huge_page(struct units granule) {
    const bool serving = os_longest_silence() >= SILENCE_TIME;
    const uint64_t began = os_microseconds();
    if (os_make_huge(units_address(granule), GRANULE))
        units_flag(granule, GRANULE_HUGE, 0);
    const uint64_t ended = os_microseconds();
    if (!serving)
        return;
    const size_t overrun = smaller(
        excess(counter_get(&lanes.overrun) + ended - began, HUGE_FAULT_TIME), 2 * STALL_ALLOWANCE);
    counter_set(&lanes.overrun, overrun);
    counter_set(&lanes.paused_until, ended + excess(overrun, STALL_ALLOWANCE) * STALL_SHARE);
}

static void count_lanes(void) {
    const size_t dense = counter_get_or_zero(&heap_usage.totals[TALLY_DENSE]);
    const size_t count = smaller(dense / DENSE_BYTES_PER_LANE, SHARD_COUNT - 1);
    for (size_t most; (most = counter_get(&lanes.most)) <= count;)
        counter_replace(&lanes.most, most, count + 1);
    if (counter_get(&lanes.count) != count)
        counter_set(&lanes.count, count);
}

bool lane_open(struct caller *caller, struct units granule, size_t size) {
    if (units_size_with(granule, UNIT_BACKED) != 0)
        return false;
    count_lanes();
    _Atomic uintptr_t *const word = word_of_lane(caller);
    const uintptr_t seen = atomic_load_explicit(word, memory_order_relaxed);
    if (seen == LANE_OPENING || room_in_lane(seen) >= size || !swap_lane(word, seen, LANE_OPENING))
        return false;
    release_rest(caller, seen);
    if (!backing_provide(granule)) {
        swap_lane(word, LANE_OPENING, LANE_CLOSED);
        return false;
    }
    usage_tally(caller, TALLY_LANES, GRANULE - size);
    make_huge_page(granule);
    const uintptr_t rest = (uintptr_t)units_address(granule) + size;
    if (!swap_lane(word, LANE_OPENING, rest) && size < GRANULE)
        release_rest(caller, rest);
    return true;
}

void lanes_close(struct caller *caller) {
    for (struct lane *lane = each_lane; lane < each_lane + counter_get(&lanes.most); lane++)
        close_lane(caller, &lane->word, atomic_load_explicit(&lane->word, memory_order_relaxed));
}

void lanes_decay(struct caller *caller) {
    for (struct lane *lane = each_lane; lane < each_lane + counter_get(&lanes.most); lane++) {
        const uintptr_t seen = atomic_load_explicit(&lane->word, memory_order_relaxed);
        if (seen == counter_get(&lane->word_at_decay))
            close_lane(caller, &lane->word, seen);
        else
            counter_set(&lane->word_at_decay, seen);
    }
}
