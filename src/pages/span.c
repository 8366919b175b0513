/* Idle units are taken before others. A shard carves its lesser spans from one granule until that
 * has no room, and then moves to the fullest of the lowest few that have. So shared words are
 * seldom written, and the other granules empty and go back whole. */
#include "pages/span.h"

#include "base/options.h"
#include "os/report.h"
#include "pages/filling.h"
#include "pages/purge.h"
#include "pages/reserve.h"
#include "pages/retention.h"
#include "pages/search.h"

#define GRANULES_COMPARED 4

/* The hints know nothing of alignment, so a search for an exact aligned fit has to give up. */
#define ALIGNED_TRIES 32

/* The address of each shard's granule. Only a hint: any thread may claim any unit. */
static struct {
    _Alignas(CACHE_LINE) counter address;
} carving[SHARD_COUNT];

struct choice {
    enum view view;
    size_t count;
    size_t step;       /* The span must start at a multiple of this many units. */
    size_t tries;      /* How many more granules to look at. */
    unsigned shard;    /* Whose granule is not to be passed over; SHARD_COUNT for anyone's. */
    size_t least_free; /* In the granule of `best`. */
    struct units best; /* No leaf if there is none. */
};

static bool is_carved_by_another(struct units granule, unsigned shard) {
    const unsigned last =
        atomic_load_explicit(&granule_at(granule.leaf, granule.first)->shard, memory_order_relaxed);
    return shard != SHARD_COUNT && last != shard &&
           counter_get(&carving[last].address) == (uintptr_t)units_address(granule);
}

static bool consider_run(void *context, struct units run) {
    struct choice *const choice = context;
    run.first = round_up(run.first, choice->step);
    run.end = run.first + choice->count;
    const struct units granule = units_granules((struct units){run.leaf, run.end - 1, run.end});
    if (is_carved_by_another(granule, choice->shard))
        return false;
    const size_t unused =
        choice->tries == 1 && choice->best.leaf == NULL ? 0 : units_size_with(granule, UNIT_FREE);
    if (unused < choice->least_free) {
        choice->least_free = unused;
        choice->best = run;
    }
    return --choice->tries == 0;
}

static bool consider_aligned_run(void *context, struct units run) {
    struct choice *const choice = context;
    const size_t end = smaller(units_granules(run).first + 2 * GRANULE_UNITS, LEAF_UNITS);
    for (size_t unit = round_up(run.first, choice->step); unit < end; unit += choice->step) {
        if (units_from(run.leaf, choice->view, unit, choice->count) == choice->count) {
            choice->best = (struct units){run.leaf, unit, unit + choice->count};
            return true;
        }
    }
    return --choice->tries == 0;
}

/* An aligned block leaves a hole that fits the next one exactly, so that is looked for first. Then
 * any run will do that has room for the padding. */
static struct units find_lowest(struct choice choice) {
    if (choice.step > 1) {
        struct choice exact = choice;
        exact.tries = ALIGNED_TRIES;
        units_search(
            &(struct search){choice.view, choice.count, false, consider_aligned_run, &exact});
        if (exact.best.leaf != NULL)
            return exact.best;
    }
    const size_t padded = choice.count + choice.step - 1;
    units_search(&(struct search){choice.view, padded, false, consider_run, &choice});
    return choice.best;
}

/* Shards keep to granules of their own only while the heap can spare the room. */
static bool heap_can_spare_granule(void) {
    const struct figures heap = usage_figures();
    return heap.idle + GRANULE <= heap.used / AHEAD_SHARE && !reserve_was_refused();
}

static struct units find_to_carve(unsigned shard, struct choice choice) {
    const void *const address = (void *)counter_get(&carving[shard].address);
    if (address != NULL) {
        const struct units own = units_at(address, GRANULE);
        const struct units run = units_run_at(own.leaf, choice.view, own.first, choice.count);
        if (run.end - run.first >= choice.count)
            return (struct units){run.leaf, run.first, run.first + choice.count};
    }
    choice.shard = heap_can_spare_granule() ? shard : SHARD_COUNT;
    choice.tries = GRANULES_COMPARED;
    const struct units found = find_lowest(choice);
    if (found.leaf != NULL) {
        const size_t last = round_down(found.end - 1, GRANULE_UNITS);
        counter_set(&carving[shard].address, (uintptr_t)unit_address(found.leaf, last));
        atomic_store_explicit(&granule_at(found.leaf, last)->shard, shard, memory_order_relaxed);
    }
    return found;
}

/* A claim fails only if another thread's has succeeded. */
static bool claim_span(const struct visit *visit, enum view view, size_t size, size_t step,
                       struct units *claimed) {
    const struct choice choice = {view, size / UNIT, step, 1, SHARD_COUNT, SIZE_MAX, {NULL, 0, 0}};
    do
        *claimed = size <= CARVED_MAX && step == 1 ? find_to_carve(visit->shard, choice)
                                                   : find_lowest(choice);
    while (claimed->leaf != NULL && !units_claim(*claimed));
    return claimed->leaf != NULL;
}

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
        /* A fault brings a huge page only where there is no page table, which only this can drop.
         */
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

void span_forget_work_under_way(void) {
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

static bool wants_huge_pages(struct figures heap, struct plan plan, size_t size) {
    const size_t setting = os_has_huge_pages() ? option(OPTION_HUGE_PAGES) : HUGE_PAGES_NEVER;
    if (setting != HUGE_PAGES_AUTO)
        return setting == HUGE_PAGES_ALWAYS && plan.idle >= GRANULE;
    if (size <= CARVED_MAX)
        return policy_wants_huge(heap, plan);
    return (size >= GRANULE || policy_wants_huge(heap, plan)) &&
           filling_spend(larger(size, GRANULE));
}

static bool grow_into(struct units units) {
    const bool committed = units_size_with(units, UNIT_COMMITTED) == units_size(units);
    if (!committed || units_inner_granules(units).first < units.end) {
        const struct figures heap = usage_figures();
        const struct plan plan = retention_plan(heap);
        const size_t ahead = policy_ahead(heap, plan);
        if (wants_huge_pages(heap, plan, units_size(units)) && back_with_huge_pages(units, ahead))
            return true;
        const size_t more = units_from(units.leaf, VIEW_FREE, units.end, ahead / UNIT);
        if (!committed && back_units_to(units, units.end + more, false))
            return true;
    }
    return back_units_to(units, units.end, false);
}

/* What was purged from a granule that is still in use can come back only as small pages, and costs
 * nothing but address space. So a heap that wants huge pages grows elsewhere, while it can. */
static bool claim_in_new_granule(size_t size, size_t seen, struct units *claimed) {
    const struct figures heap = usage_figures();
    if (size > CARVED_MAX || !wants_huge_pages(heap, retention_plan(heap), size))
        return false;
    const struct choice whole = {VIEW_FREE,   GRANULE_UNITS, GRANULE_UNITS, 1,
                                 SHARD_COUNT, SIZE_MAX,      {NULL, 0, 0}};
    *claimed = find_lowest(whole);
    if (claimed->leaf == NULL && reserve_is_modest() && usage_has_room(GRANULE) &&
        reserve_more(GRANULE / 2, seen))
        *claimed = find_lowest(whole);
    if (claimed->leaf == NULL)
        return false;
    claimed->first -= units_before(claimed->leaf, VIEW_BACKED, claimed->first, size / UNIT - 1);
    claimed->end = claimed->first + size / UNIT;
    return units_claim(*claimed);
}

static bool unit_is_written(struct leaf *leaf, size_t unit) {
    return atomic_load_explicit(units_word(leaf, unit / 64, UNIT_WRITTEN), memory_order_relaxed) >>
               unit % 64 &
           1;
}

static void zero_written_units(struct units units) {
    for (struct units run = {units.leaf, 0, units.first}; run.end < units.end; run.end++) {
        run.first = run.end;
        while (run.end < units.end && unit_is_written(run.leaf, run.end))
            run.end++;
        if (run.end != run.first)
            filling_clear(units_address(run), units_size(run));
    }
}

static enum tally_kind tally_for(unsigned flags) {
    return flags & SPAN_SLAB ? TALLY_SLABS : TALLY_LARGE;
}

/* Puts units that were just claimed to use, or else lets them go. */
static void *use_units(struct visit *visit, struct units units, unsigned flags) {
    const size_t size = units_size(units);
    if (units_size_with(units, UNIT_BACKED) != size && !grow_into(units)) {
        units_release(units);
        return NULL;
    }
    usage_tally(visit, tally_for(flags), size);
    if (flags & SPAN_ZEROED)
        zero_written_units(units);
    units_mark(units, UNIT_WRITTEN);
    if (size >= GRANULE)
        units_flag(units, GRANULE_LENT, 0);
    return units_address(units);
}

void *span_allocate(struct visit *visit, size_t size, size_t alignment, unsigned flags) {
    ASSERT(size != 0 && size % UNIT == 0 && size <= SPAN_MAX && alignment <= GRANULE);
    const size_t step = larger(alignment, UNIT) / UNIT;
    size_t seen;
    do {
        struct units units;
        seen = reserve_count();
        if (claim_span(visit, VIEW_BACKED, size, step, &units))
            return use_units(visit, units, flags);
        if (flags & SPAN_IDLE_ONLY)
            return NULL;
        if (claim_in_new_granule(size, seen, &units) ||
            claim_span(visit, VIEW_FREE, size, step, &units))
            return use_units(visit, units, flags);
    } while (usage_has_room(size) && reserve_more(size + (step - 1) * UNIT, seen));
    return NULL;
}

bool span_extend(struct visit *visit, void *span, size_t size, size_t extra) {
    const struct units held = units_at(span, size);
    const struct units more = {held.leaf, held.end, held.end + extra / UNIT};
    if (!units_claim(more) || use_units(visit, more, 0) == NULL)
        return false;
    if (size + extra >= GRANULE)
        units_flag((struct units){held.leaf, held.first, more.end}, GRANULE_LENT, 0);
    return true;
}

void span_free(struct visit *visit, void *span, size_t size, unsigned flags) {
    const struct units units = units_at(span, size);
    ASSERT(units_size_with(units, UNIT_BACKED) == size);
    filling_note(span, size);
    if (flags & SPAN_PURGED_PAGES)
        purge_forget_pages(units);
    units_release(units);
    usage_tally(visit, tally_for(flags), 0 - size);
    visit->freed += flags & SPAN_SLAB ? 0 : size;
}
