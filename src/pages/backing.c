#include "pages/backing.h"

#include "base/options.h"
#include "pages/filling.h"
#include "pages/limit.h"
#include "pages/retention.h"
#include "pages/search.h"
#include "pages/usage.h"

/* Commits and counts whatever part of some held units lacks it. A page may be larger than a unit
 * and so be shared, but committing it twice is harmless, and only its sole holder decommits it. */
static bool back_units(struct units units) {
    const size_t size = units_size(units);
    const size_t fresh = size - units_size_with(units, UNIT_BACKED);
    const size_t uncommitted = size - units_size_with(units, UNIT_COMMITTED);
    if (!usage_promise(fresh))
        return false;
    if (uncommitted != 0) {
        const uintptr_t address = (uintptr_t)units_address(units);
        const uintptr_t start = round_down(address, os_page_size());
        if (!os_commit((void *)start, round_up(address + size, os_page_size()) - start)) {
            usage_withdraw(fresh);
            return false;
        }
        units_mark(units, UNIT_COMMITTED);
        counter_add(&heap_usage.committed, uncommitted);
    }
    units_mark(units, UNIT_BACKED);
    usage_grow(fresh);
    return true;
}

/* Makes a huge page of each of the granules that has no memory yet, in as few calls as it can. */
static void make_huge_pages(struct units granules, uint64_t unbacked) {
    while (unbacked != 0) {
        const struct run run = take_lowest_run(&unbacked);
        const size_t first = granules.first + run.first * GRANULE_UNITS;
        const struct units these = {granules.leaf, first, first + run.count * GRANULE_UNITS};
        /* A fault brings a huge page only where there is no page table, which this drops. */
        if ((units_flags(these) & GRANULE_TOUCHED) != 0)
            os_discard(units_address(these), units_size(these));
        if (os_make_huge(units_address(these), units_size(these)))
            units_flag(these, GRANULE_HUGE, GRANULE_SPLIT);
    }
}

/* A bit for each of the first 64. */
static uint64_t unbacked_granules(struct units granules) {
    uint64_t bits = 0;
    for (size_t index = 0, unit = granules.first; index < 64 && unit < granules.end;
         index++, unit += GRANULE_UNITS)
        if (units_size_with((struct units){granules.leaf, unit, unit + GRANULE_UNITS},
                            UNIT_BACKED) == 0)
            bits |= (uint64_t)1 << index;
    return bits;
}

/* Backs held units, and with them the free ones up to `end`, which are then let go. If `huge` is
 * set, it fails unless some whole granule among them can become a huge page. */
static bool back_units_to(struct units units, size_t end, bool huge) {
    const struct units ahead = {units.leaf, units.end, end};
    if (end > units.end && !units_claim(ahead))
        return false;
    const struct units all = {units.leaf, units.first, end};
    const uint64_t unbacked = huge ? unbacked_granules(units_inner_granules(all)) : 0;
    const bool made = (!huge || unbacked != 0) && back_units(all);
    if (made) {
        make_huge_pages(units_inner_granules(all), unbacked);
        units_flag(all, GRANULE_TOUCHED, 0);
    }
    if (end > units.end)
        units_release(ahead);
    return made;
}

/* Threads that find a huge page still being cleared go on to the next. This bounds how many a crowd
 * of them can bring in at once. */
static counter huge_under_way;

void backing_forget_work_under_way(void) {
    counter_set(&huge_under_way, 0);
}

static bool back_with_huge_pages(struct units units, size_t ahead) {
    size_t end = units_granules(units).end;
    if (units.first > end - GRANULE_UNITS)
        return false;
    if (units_size(units) >= GRANULE)
        return back_units_to(units, units.end, true);
    for (size_t more = GRANULE; more + GRANULE <= ahead; more += GRANULE)
        if (units_from(units.leaf, VIEW_FREE, end, GRANULE_UNITS) == GRANULE_UNITS &&
            units_size_with((struct units){units.leaf, end, end + GRANULE_UNITS}, UNIT_BACKED) == 0)
            end += GRANULE_UNITS;
    const bool made =
        counter_add(&huge_under_way, 1) <= 4 + ahead / GRANULE && back_units_to(units, end, true);
    counter_subtract(&huge_under_way, 1);
    return made;
}

bool backing_wants_huge(struct figures heap, struct plan plan, size_t size) {
    const size_t setting = os_has_huge_pages() ? option(OPTION_HUGE_PAGES) : HUGE_PAGES_NEVER;
    if (setting != HUGE_PAGES_AUTO)
        return setting == HUGE_PAGES_ALWAYS && plan.idle >= GRANULE;
    if (size <= CARVED_MAX)
        return policy_wants_huge(heap, plan);
    return (size >= GRANULE || policy_wants_huge(heap, plan)) &&
           filling_spend(larger(size, GRANULE));
}

bool backing_provide(struct units units) {
    const bool committed = units_size_with(units, UNIT_COMMITTED) == units_size(units);
    if (!committed || units_inner_granules(units).first < units.end) {
        const struct figures heap = usage_figures();
        const struct plan plan = retention_plan(heap);
        const size_t ahead = policy_ahead(heap, plan);
        if (backing_wants_huge(heap, plan, units_size(units)) && back_with_huge_pages(units, ahead))
            return true;
        const size_t more = units_from(units.leaf, VIEW_FREE, units.end, ahead / UNIT);
        if (!committed && back_units_to(units, units.end + more, false))
            return true;
    }
    return back_units_to(units, units.end, false);
}
