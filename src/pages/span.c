#include "pages/span.h"

#include "os/report.h"
#include "pages/huge.h"
#include "pages/units.h"
#include "pages/usage.h"

#ifndef RESERVATION_MIN
#define RESERVATION_MIN (4 * MIB)
#endif
#define RESERVATION_MAX (1024 * MIB)
#define COMMIT_STEP_MIN (128 * KIB)

static void publish_reservation(char *start, size_t size) {
    counter_add(&heap_usage.reserved, size);
    while (size > 0) {
        const size_t part = smaller(size, LEAF_SIZE - (uintptr_t)start % LEAF_SIZE);
        const struct units units = units_at(start, part);
        for (size_t unit = units.first; unit < units.end; unit += GRANULE_UNITS)
            atomic_store_explicit(&units.leaf->reserved[unit / GRANULE_UNITS], true,
                                  memory_order_relaxed);
        units_release(units);
        start += part;
        size -= part;
    }
}

/* Address space with its leaves, or NULL. */
static char *reserve_with_leaves(size_t size) {
    char *const start = os_reserve(size, GRANULE);
    if (start == NULL || (provide_leaf(start) != NULL && provide_leaf(start + size - 1) != NULL))
        return start;
    os_unmap(start, size);
    return NULL;
}

/* Counts reservations, so that of the threads that found the heap full together, one grows it. */
static counter reservation_count;

/* Returns whether to search again. `seen` is the count from before the search that failed. */
static bool add_reservation(size_t needed, size_t seen) {
    if (counter_get(&reservation_count) != seen)
        return true;
    /* If there is no room for two, a large block is better off with an exact mapping of its own. */
    const size_t least = round_up(2 * needed, GRANULE);
    const size_t usual =
        clamp(counter_get(&heap_usage.reserved) / 4, RESERVATION_MIN, RESERVATION_MAX);
    size_t size = larger(least, round_up(usual, GRANULE));
    char *start;
    while ((start = reserve_with_leaves(size)) == NULL) {
        usage_note_refusal();
        if (size == least)
            return counter_get(&reservation_count) != seen;
        size = larger(least, round_down(size / 2, GRANULE));
    }
    if (counter_replace(&reservation_count, seen, seen + 1))
        publish_reservation(start, size);
    else
        os_unmap(start, size);
    return true;
}

/* Commits and counts whatever part of some held units lacks it. A page may be larger than a unit
 * and so be shared, but committing it twice is harmless, and only its sole holder decommits it. */
static bool make_resident(struct units units) {
    const size_t size = units_size(units);
    const size_t fresh = size - units_size_with(units, UNIT_RESIDENT);
    if (!usage_charge(fresh))
        return false;
    if (units_size_with(units, UNIT_COMMITTED) != size) {
        const size_t page = os_page_size();
        const uintptr_t address = (uintptr_t)units_address(units);
        const uintptr_t start = round_down(address, page);
        if (!os_commit((void *)start, round_up(address + size, page) - start)) {
            usage_note_refusal();
            usage_refund(fresh);
            return false;
        }
        units_mark(units, UNIT_COMMITTED);
    }
    units_mark(units, UNIT_RESIDENT);
    counter_add(&heap_usage.regrown, fresh);
    usage_note_peak();
    return true;
}

/* Makes held units resident, and with them the free ones up to `end`, which are then let go. Any
 * untouched granule among them becomes a huge page if `huge` is set. */
static bool advance_to(struct units units, size_t end, bool huge) {
    const struct units ahead = {units.leaf, units.end, end};
    if (end > units.end && !units_claim(ahead))
        return false;
    uint64_t untouched = 0;
    const size_t first = round_up(units.first, GRANULE_UNITS);
    for (size_t unit = first; huge && unit < end; unit += GRANULE_UNITS)
        if (units_size_with((struct units){units.leaf, unit, unit + GRANULE_UNITS},
                            UNIT_RESIDENT) == 0)
            untouched |= (uint64_t)1 << (unit - first) / GRANULE_UNITS;
    const bool made = make_resident((struct units){units.leaf, units.first, end});
    for (; made && untouched != 0; untouched &= untouched - 1)
        huge_make(units.leaf, first + lowest_bit(untouched) * GRANULE_UNITS, true);
    if (end > units.end)
        units_release(ahead);
    return made;
}

/* Threads that find a huge page still being cleared go on to the next. This bounds how many pages
 * a crowd of them can bring in at once. */
static counter huge_pages_under_way;

static bool advance_by_huge_pages(struct units units) {
    const size_t end = round_up(units.end, GRANULE_UNITS);
    if (units.first > end - GRANULE_UNITS || !huge_suits_span(units_size(units)))
        return false;
    const size_t allowed = 2 + counter_get(&heap_usage.footprint) / (32 * GRANULE);
    const bool made =
        counter_add(&huge_pages_under_way, 1) <= allowed && advance_to(units, end, true);
    counter_subtract(&huge_pages_under_way, 1);
    return made;
}

/* Each commit is a system call, so commit a little ahead: a sixteenth of the heap at most. */
static bool advance_by_step(struct units units) {
    if (units_size_with(units, UNIT_COMMITTED) == units_size(units))
        return false;
    const size_t share = clamp(counter_get(&heap_usage.footprint) / 16, COMMIT_STEP_MIN, GRANULE);
    const size_t step = ((size_t)1 << highest_bit(share)) / UNIT;
    return advance_to(units, round_up(units.end, step), false);
}

/* Brings in the free units of a granule that is in use. Returns whether it is then all resident. */
static bool fill_granule(struct units granule) {
    for (size_t word = granule.first / 64; word < granule.end / 64; word++) {
        uint64_t absent = ~units_word_with(granule.leaf, word, UNIT_RESIDENT);
        while (absent != 0) {
            const struct run run = take_lowest_run(&absent);
            const size_t first = word * 64 + run.first;
            const struct units units = {granule.leaf, first, first + run.count};
            if (!units_claim(units))
                return false;
            const bool made = make_resident(units);
            units_release(units);
            if (!made)
                return false;
        }
    }
    return true;
}

/* A dense heap also wants huge pages under the memory that it had before, or has purged in part.
 * The holes of such a granule are filled only if the heap had to grow into it anyway, and
 * those inside its slabs never are. */
static void mend_granule(struct units units, bool grew) {
    const size_t first = round_down(units.end - 1, GRANULE_UNITS);
    const struct units granule = {units.leaf, first, first + GRANULE_UNITS};
    if (!huge_covers(units.leaf, first) && huge_suits_span(units_size(units)) &&
        units_size_with(granule, UNIT_HOLLOW) == 0 &&
        (grew ? fill_granule(granule) : units_size_with(granule, UNIT_RESIDENT) == GRANULE))
        huge_make(units.leaf, first, false);
}

static void zero_written_units(struct units units) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        uint64_t written = units_word_with(units.leaf, word, UNIT_WRITTEN) &
                           bits_in_word(units.first, units.end, word);
        while (written != 0) {
            const struct run run = take_lowest_run(&written);
            memset(unit_address(units.leaf, word * 64 + run.first), 0, run.count * UNIT);
        }
    }
}

/* Puts units that were just claimed to use, or else lets them go. */
static void *use_units(struct units units, bool zeroed) {
    const size_t size = units_size(units);
    const bool grows = units_size_with(units, UNIT_RESIDENT) != size;
    if (grows && !advance_by_huge_pages(units) && !advance_by_step(units) &&
        !make_resident(units)) {
        units_release(units);
        return NULL;
    }
    counter_add(&heap_usage.spans, size);
    mend_granule(units, grows);
    if (zeroed)
        zero_written_units(units);
    units_mark(units, UNIT_WRITTEN);
    return units_address(units);
}

void *span_allocate(size_t size, size_t alignment, bool zeroed) {
    ASSERT(size != 0 && size % UNIT == 0 && size <= SPAN_MAX && alignment <= GRANULE);
    const size_t step = larger(alignment, UNIT) / UNIT;
    size_t seen;
    do {
        struct units units;
        seen = counter_get(&reservation_count);
        if (units_claim_lowest(VIEW_RESIDENT, size / UNIT, step, &units) ||
            units_claim_lowest(VIEW_FREE, size / UNIT, step, &units))
            return use_units(units, zeroed);
    } while (add_reservation(size + (step - 1) * UNIT, seen));
    return NULL;
}

void *span_reuse(size_t size) {
    struct units units;
    return units_claim_lowest(VIEW_RESIDENT, size / UNIT, 1, &units) ? use_units(units, false)
                                                                     : NULL;
}

bool span_extend(void *span, size_t size, size_t extra) {
    const struct units held = units_at(span, size);
    const struct units more = {held.leaf, held.end, held.end + extra / UNIT};
    return more.end <= LEAF_UNITS && units_claim(more) && use_units(more, false) != NULL;
}

void span_free(void *span, size_t size) {
    ASSERT(units_size_with(units_at(span, size), UNIT_RESIDENT) == size);
    counter_subtract(&heap_usage.spans, size);
    units_release(units_at(span, size));
}

bool span_layer_owns(const void *address) {
    struct leaf *const leaf = leaf_of(address);
    return leaf != NULL && atomic_load_explicit(&leaf->reserved[unit_of(address) / GRANULE_UNITS],
                                                memory_order_relaxed);
}
