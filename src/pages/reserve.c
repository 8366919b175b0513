#include "pages/reserve.h"

#include "pages/search.h"
#include "pages/usage.h"

/* Each hole is one more mapping, and one trim makes at most this many. */
#define TRIMMED_HOLES 256

static counter reservations;
static counter last_was_refused;

size_t reserve_count(void) {
    return counter_get(&reservations);
}

bool reserve_was_refused(void) {
    return counter_get(&last_was_refused) != 0;
}

bool reserve_is_modest(void) {
    const size_t peak = counter_get(&heap_usage.peak);
    return !reserve_was_refused() && counter_get(&heap_usage.reserved) < peak + peak / 8;
}

static void publish_reservation(const char *start, size_t size, bool committed) {
    counter_add(&heap_usage.reserved, size);
    counter_add(&heap_usage.committed, committed ? size : 0);
    while (size > 0) {
        const size_t part = smaller(size, LEAF_SIZE - (uintptr_t)start % LEAF_SIZE);
        const struct units units = units_at(start, part);
        units_flag(units, GRANULE_RESERVED, ~(unsigned)GRANULE_RESERVED);
        if (committed)
            units_mark(units, UNIT_COMMITTED);
        units_release(units);
        start += part;
        size -= part;
    }
}

/* Of the threads that found the heap full together, one grows it. */
static bool try_to_reserve(size_t size, size_t count_seen) {
    bool committed;
    char *const start = os_reserve(size, &committed);
    counter_set(&last_was_refused, start == NULL);
    if (start == NULL)
        return false;
    const bool described = page_map_provide(start, size);
    if (described && counter_replace(&reservations, count_seen, count_seen + 1))
        publish_reservation(start, size, committed);
    else
        os_unmap(start, size);
    return described;
}

/* A step fits a whole number of such spans, in case it does not adjoin the last. If there is no
 * room for two, a large block is better off with an exact mapping of its own. */
bool reserve_more(size_t needed, size_t count_seen) {
    const size_t step =
        smaller(counter_get(&heap_usage.reserved) / RESERVATION_SHARE, RESERVATION_MAX);
    const size_t least = round_up(2 * needed, GRANULE);
    const size_t usual = round_up(step / needed * needed, GRANULE);
    const bool generous = usual > least && !reserve_was_refused();
    return reserve_count() != count_seen || (generous && try_to_reserve(usual, count_seen)) ||
           try_to_reserve(least, count_seen) || reserve_count() != count_seen;
}

/* The records are cleared while the granules are still mapped: afterwards the OS may give the same
 * address to another thread's reservation. If they go, the claim is never released. */
static void unreserve_granules(struct units units) {
    const size_t committed = units_size_with(units, UNIT_COMMITTED);
    const bool written = units_size_with(units, UNIT_WRITTEN) != 0;
    units_unmark(units, UNIT_COMMITTED);
    units_unmark(units, UNIT_WRITTEN);
    units_flag(units, 0, GRANULE_RESERVED);
    if (os_unreserve(units_address(units), units_size(units))) {
        counter_subtract(&heap_usage.reserved, units_size(units));
        counter_subtract(&heap_usage.committed, committed);
        return;
    }
    units_flag(units, GRANULE_RESERVED, 0);
    if (committed != 0)
        units_mark(units, UNIT_COMMITTED);
    if (written)
        units_mark(units, UNIT_WRITTEN);
    units_release(units);
}

/* The committed bytes of a granule that has no memory and is committed wholly or not at all, and
 * otherwise SIZE_MAX. Only such granules go, so that the counts are right even if that fails. */
static size_t kind_of_granule(struct leaf *leaf, size_t unit) {
    const struct units granule = {leaf, unit, unit + GRANULE_UNITS};
    const size_t committed = units_size_with(granule, UNIT_COMMITTED);
    return units_size_with(granule, UNIT_BACKED) == 0 && committed % GRANULE == 0 ? committed
                                                                                  : SIZE_MAX;
}

/* The context is the last run, which the search meets again in each granule that stayed. */
static bool unreserve_run(void *context, struct units run) {
    struct units *const last = context;
    if (run.leaf == last->leaf && run.first < last->end)
        return false;
    run.first -= units_before(run.leaf, VIEW_FREE, run.first, LEAF_UNITS);
    run.end += units_from(run.leaf, VIEW_FREE, run.end, LEAF_UNITS);
    *last = run;
    const struct units granules = units_inner_granules(run);
    if (granules.first >= granules.end || !units_claim(granules))
        return false;
    for (struct units alike = {run.leaf, 0, granules.first}; alike.end < granules.end;) {
        const size_t kind = kind_of_granule(run.leaf, alike.first = alike.end);
        do
            alike.end += GRANULE_UNITS;
        while (alike.end < granules.end && kind_of_granule(run.leaf, alike.end) == kind);
        if (kind == SIZE_MAX)
            units_release(alike);
        else
            unreserve_granules(alike);
    }
    return false;
}

void reserve_trim(void) {
    const size_t least = counter_get(&heap_usage.reserved) / TRIMMED_HOLES / UNIT;
    units_search(&(struct search){.view = VIEW_FREE,
                                  .count = clamp(least, GRANULE_UNITS, UINT16_MAX),
                                  .found = unreserve_run,
                                  .context = &(struct units){0}});
}
