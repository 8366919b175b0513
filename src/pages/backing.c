#include "pages/backing.h"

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
    retention_note_growth(fresh, true);
    return true;
}

/* Saves calls to commit. What is backed ahead is idle, so it stays within what the plan keeps. */
static bool back_units_and_more(struct units units) {
    const struct figures heap = usage_figures();
    const size_t size = smaller(smaller(heap.used / AHEAD_SHARE, AHEAD_MAX),
                                excess(retention_plan(heap).idle, heap.idle));
    const struct units ahead = {units.leaf, units.end,
                                units.end +
                                    units_from(units.leaf, VIEW_FREE, units.end, size / UNIT)};
    if (ahead.end == ahead.first || !units_claim(ahead))
        return false;
    const bool backed = back_units((struct units){units.leaf, units.first, ahead.end});
    units_release(ahead);
    return backed;
}

bool backing_provide(struct units units) {
    const bool committed = units_size_with(units, UNIT_COMMITTED) == units_size(units);
    return (!committed && back_units_and_more(units)) || back_units(units);
}
