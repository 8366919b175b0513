#include "pages/span_purge.h"

#include "pages/huge.h"
#include "pages/usage.h"

static size_t forget_resident(struct units units) {
    const size_t size = units_size_with(units, UNIT_RESIDENT);
    units_unmark(units, UNIT_RESIDENT);
    huge_note_purge(units);
    usage_refund(size);
    return size;
}

/* Units that share a page with a unit in use cannot go. They stop counting as resident all the
 * same, as do those that the OS keeps, so that no purger tries them again and again. */
static size_t purge_units(struct units units) {
    if (units_size_with(units, UNIT_RESIDENT) == 0 || !units_claim(units))
        return 0;
    const size_t page_units = larger(os_page_size(), UNIT) / UNIT;
    const struct units pages = {units.leaf, round_up(units.first, page_units),
                                round_down(units.end, page_units)};
    if (pages.first < pages.end) {
        const enum os_purged outcome = os_purge(units_address(pages), units_size(pages));
        if (outcome != OS_PURGE_KEPT)
            units_unmark(pages, UNIT_WRITTEN);
        if (outcome == OS_PURGE_DECOMMITTED)
            units_unmark(pages, UNIT_COMMITTED);
    }
    const size_t size = forget_resident(units);
    units_release(units);
    return size;
}

/* Each run of free units goes in one call, resident or not. A call that covers the whole granule
 * lets the kernel drop its page table, without which it could not be a huge page again. */
static size_t purge_granule(struct leaf *leaf, size_t first) {
    size_t purged = 0;
    struct units units = {leaf, first, first};
    for (size_t word = first / 64; word < (first + GRANULE_UNITS) / 64; word++) {
        for (uint64_t bits = units_in_view(leaf, VIEW_FREE, word); bits != 0;) {
            const struct run run = take_lowest_run(&bits);
            if (word * 64 + run.first != units.end) {
                purged += units.first < units.end ? purge_units(units) : 0;
                units.first = word * 64 + run.first;
            }
            units.end = word * 64 + run.first + run.count;
        }
    }
    return purged + (units.first < units.end ? purge_units(units) : 0);
}

/* Purges from the top down, as allocation prefers the bottom. The count of tries bounds the work of
 * a purger that other threads keep supplying, or keep beating to the claim. */
static size_t purge_runs(size_t count, size_t size) {
    size_t purged = 0;
    size_t tries = counter_get(&heap_usage.reserved) / GRANULE + 8;
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf)) {
        size_t unit;
        for (; purged < size && tries > 0 && units_find_highest(leaf, VIEW_RESIDENT, count, &unit);
             tries--)
            purged += purge_granule(leaf, round_down(unit + count / 2, GRANULE_UNITS));
    }
    return purged;
}

/* Whole granules go first, since purging a part of one breaks up its huge page. */
size_t span_purge(size_t size) {
    _Static_assert(UNITS_LONG_RUN == 2 * GRANULE_UNITS - 1, "its middle is in a whole granule");
    const size_t purged = purge_runs(UNITS_LONG_RUN, size);
    return purged + purge_runs(1, excess(size, purged));
}

/* The granule's bits are cleared while it is still mapped: afterwards the OS may give the same
 * address to another thread's reservation. If it goes, the claim is never released. */
static void unreserve_granule(struct units units) {
    _Atomic bool *const reserved = &units.leaf->reserved[units.first / GRANULE_UNITS];
    if (!atomic_load_explicit(reserved, memory_order_relaxed) || !units_claim(units))
        return;
    const bool written = units_size_with(units, UNIT_WRITTEN) != 0;
    forget_resident(units);
    units_unmark(units, UNIT_COMMITTED);
    units_unmark(units, UNIT_WRITTEN);
    atomic_store_explicit(reserved, false, memory_order_relaxed);
    if (os_unreserve(units_address(units), GRANULE)) {
        counter_subtract(&heap_usage.reserved, GRANULE);
        return;
    }
    atomic_store_explicit(reserved, true, memory_order_relaxed);
    if (written)
        units_mark(units, UNIT_WRITTEN);
    units_release(units);
}

void span_unreserve(void) {
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        for (size_t unit = 0; unit < LEAF_UNITS; unit += GRANULE_UNITS)
            unreserve_granule((struct units){leaf, unit, unit + GRANULE_UNITS});
}
