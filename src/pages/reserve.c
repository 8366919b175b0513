#include "pages/reserve.h"

#include "pages/search.h"
#include "pages/usage.h"

static counter reservations;
static counter last_was_refused;
static counter reserved_runs; /* The granules with GRANULE_FIRST. */

size_t reserve_count(void) {
    return counter_get(&reservations);
}

bool reserve_was_refused(void) {
    return counter_get(&last_was_refused) != 0;
}

bool reserve_is_modest(void) {
    const size_t peak = counter_get(&heap_usage.peak);
    return !reserve_was_refused() &&
           counter_get(&heap_usage.reserved) < peak + peak / RESERVATION_SHARE + 2 * GRANULE;
}

/* After a change to these granules. Neighbours that change at once may leave a flag wrong until the
 * next change there, but the count always follows the flags, so it cannot drift. */
static void count_runs(const char *start, size_t size) {
    for (const char *next = start; next <= start + size; next += GRANULE) {
        struct granule *const granule = granule_of(next);
        const bool first = is_in_reservation(next) && !is_in_reservation(next - GRANULE);
        if (granule == NULL || first == ((granule_flags(granule) & GRANULE_FIRST) != 0))
            continue;
        const unsigned before =
            atomic_fetch_xor_explicit(&granule->flags, GRANULE_FIRST, memory_order_relaxed);
        counter_add(&reserved_runs, before & GRANULE_FIRST ? SIZE_MAX : 1);
    }
}

static void publish_reservation(const char *start, size_t size, bool committed) {
    counter_add(&heap_usage.reserved, size);
    counter_add(&heap_usage.committed, committed ? size : 0);
    while (size > 0) {
        const size_t part = smaller(size, LEAF_SIZE - (uintptr_t)start % LEAF_SIZE);
        const struct units units = units_at(start, part);
        units_flag(units, GRANULE_RESERVED, GRANULE_CONTENTS);
        count_runs(start, part);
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

/* Room for two to four such spans, whichever leaves the least over. */
static size_t least_reservation(size_t needed) {
    size_t best = 2;
    for (size_t count = 3; count <= 4 && needed > GRANULE / 2 && needed < 2 * GRANULE; count++)
        if (round_up(count * needed, GRANULE) * best < round_up(best * needed, GRANULE) * count)
            best = count;
    return round_up(best * needed, GRANULE);
}

/* A step fits a whole number of such spans, in case it does not adjoin the last. If there is no
 * room for two, a large block is better off with an exact mapping of its own. */
bool reserve_more(size_t needed, size_t count_seen) {
    const size_t step = smaller(GRANULE / 2 + counter_get(&heap_usage.reserved) / RESERVATION_SHARE,
                                RESERVATION_MAX);
    const size_t least = least_reservation(needed);
    const size_t usual = round_up(step / needed * needed, GRANULE);
    const bool generous = usual > least && !reserve_was_refused();
    return reserve_count() != count_seen || (generous && try_to_reserve(usual, count_seen)) ||
           try_to_reserve(least, count_seen) || reserve_count() != count_seen;
}

/* The records are cleared while the granules are still mapped: afterwards the OS may give the same
 * address to another thread's reservation. If they go, the claim is never released. */
static bool unreserve_granules(struct units units) {
    const size_t committed = units_size_with(units, UNIT_COMMITTED);
    if (committed % units_size(units) != 0) /* A failure could not be undone. */
        return false;
    const bool written = units_size_with(units, UNIT_WRITTEN) != 0;
    units_unmark(units, UNIT_COMMITTED);
    units_unmark(units, UNIT_WRITTEN);
    units_flag(units, 0, GRANULE_RESERVED);
    const bool gone = os_unreserve(units_address(units), units_size(units));
    if (gone) {
        counter_subtract(&heap_usage.reserved, units_size(units));
        counter_subtract(&heap_usage.committed, committed);
    } else {
        units_flag(units, GRANULE_RESERVED, 0);
        if (committed != 0)
            units_mark(units, UNIT_COMMITTED);
        if (written)
            units_mark(units, UNIT_WRITTEN);
    }
    count_runs(units_address(units), units_size(units));
    return gone;
}

/* Claims the granule that starts at the unit if it is free, has no memory, and has just so many
 * bytes committed. */
static bool claim_like_granule(struct leaf *leaf, size_t unit, size_t committed) {
    const struct units granule = {leaf, unit, unit + GRANULE_UNITS};
    if (unit >= LEAF_UNITS || granule_at(leaf, unit) == NULL ||
        units_size_with(granule, UNIT_BACKED) != 0 || !units_claim(granule))
        return false;
    if (units_size_with(granule, UNIT_BACKED) == 0 &&
        units_size_with(granule, UNIT_COMMITTED) == committed)
        return true;
    units_release(granule);
    return false;
}

/* Long runs may always go, since there cannot be many. */
static bool may_unmap(struct units units) {
    const char *const start = units_address(units);
    return !is_in_reservation(start - GRANULE) || !is_in_reservation(start + units_size(units)) ||
           counter_get_or_zero(&reserved_runs) < HOLES_MAX ||
           units_size(units) >= counter_get(&heap_usage.reserved) / HOLES_MAX;
}

static bool give_back_with_neighbours(struct units held, size_t reach) {
    const size_t committed = units_size_with(held, UNIT_COMMITTED) == 0 ? 0 : GRANULE;
    struct units run = held;
    while (held.first - run.first < reach &&
           claim_like_granule(run.leaf, run.first - GRANULE_UNITS, committed))
        run.first -= GRANULE_UNITS;
    while (run.end - held.end < reach && claim_like_granule(run.leaf, run.end, committed))
        run.end += GRANULE_UNITS;
    if (may_unmap(run) && unreserve_granules(run))
        return true;
    if (run.first != held.first)
        units_release((struct units){run.leaf, run.first, held.first});
    if (run.end != held.end)
        units_release((struct units){run.leaf, held.end, run.end});
    return false;
}

bool reserve_give_back(struct units granules) {
    return os_can_unreserve() && give_back_with_neighbours(granules, RESERVATION_MAX / UNIT);
}

/* The context is the last run, which the search meets again in each granule that stayed. */
static bool trim_run(void *context, struct units run) {
    struct units *const last = context;
    if (run.leaf == last->leaf && run.first < last->end)
        return false;
    run.first -= units_before(run.leaf, VIEW_FREE, run.first, LEAF_UNITS);
    run.end += units_from(run.leaf, VIEW_FREE, run.end, LEAF_UNITS);
    *last = run;
    for (size_t unit = round_up(run.first, GRANULE_UNITS); unit + GRANULE_UNITS <= run.end;
         unit += GRANULE_UNITS) {
        const struct units granule = {run.leaf, unit, unit + GRANULE_UNITS};
        if ((claim_like_granule(run.leaf, unit, GRANULE) ||
             claim_like_granule(run.leaf, unit, 0)) &&
            !give_back_with_neighbours(granule, LEAF_UNITS)) {
            units_release(granule);
            break;
        }
    }
    return false;
}

void reserve_trim(void) {
    const bool has_holes_to_spare = counter_get_or_zero(&reserved_runs) < HOLES_MAX;
    const size_t least = has_holes_to_spare ? 0 : counter_get(&heap_usage.reserved) / HOLES_MAX;
    if (os_can_unreserve())
        units_search(&(struct search){.view = VIEW_FREE,
                                      .count = clamp(least / UNIT, GRANULE_UNITS, UINT16_MAX),
                                      .found = trim_run,
                                      .context = &(struct units){0}});
}
