/* The heap may keep RETAIN_BASE, as much as is in use, and twice what the program has needed again
 * soon after it was purged, which is what it has earned. The bound applies to free spans and,
 * separately, to the free space inside slabs. What then lies unused for a whole period is halved.
 *
 * Threads update these figures without agreeing. A lost update only shifts a purge. */
#include "core/retention.h"

#include "base/arithmetic.h"
#include "base/options.h"
#include "core/central.h"
#include "os/os.h"
#include "pages/span_purge.h"
#include "pages/usage.h"

#ifndef RETAIN_BASE
#define RETAIN_BASE (8 * MIB)
#endif
#define PERIOD_MILLISECONDS 8000
#define BACKGROUND_PERIOD_MILLISECONDS 500

static struct {
    _Alignas(CACHE_LINE) counter earned;
    counter purged; /* Lately, and not needed again yet. */
    counter period_start;
    counter least_retained; /* In this period. */
    counter least_free;     /* Likewise, with the free space inside slabs. */
    counter sweep_below;    /* Sparse slabs are purged when heap_usage.small falls below this. */
} retention;

struct heap_state {
    size_t retained;
    size_t slabs;
    size_t small;
    size_t in_use;
};

static struct heap_state read_heap_state(void) {
    struct heap_state heap = {.retained = usage_retained(),
                              .slabs = counter_get_or_zero(&heap_usage.slabs)};
    heap.small = smaller(counter_get_or_zero(&heap_usage.small), heap.slabs);
    heap.in_use = excess(counter_get_or_zero(&heap_usage.spans), heap.slabs) + heap.small;
    return heap;
}

static void note_purged(size_t size) {
    if (size != 0)
        counter_add(&retention.purged, size);
}

static void learn_from_regrowth(void) {
    const size_t regrown = counter_drain(&heap_usage.regrown);
    const size_t purged = counter_get(&retention.purged);
    const size_t wasted = smaller(regrown, purged);
    if (wasted != 0 && counter_replace(&retention.purged, purged, purged - wasted))
        counter_add(&retention.earned, 2 * wasted);
}

/* Lowers a running minimum, though not for every small step: all threads read this cache line. */
static void note_least(counter *least, size_t value) {
    if (value + MIB < counter_get(least) || (value < MIB && counter_get(least) != 0))
        counter_set(least, round_down(value, MIB));
}

static void forget_with_time(const struct heap_state *heap) {
    const size_t all_free = heap->retained + heap->slabs - heap->small;
    const size_t period =
        option(OPTION_BACKGROUND_PURGE) ? BACKGROUND_PERIOD_MILLISECONDS : PERIOD_MILLISECONDS;
    const size_t start = counter_get(&retention.period_start);
    const size_t now = os_milliseconds();
    if (now < start + period || !counter_replace(&retention.period_start, start, now)) {
        note_least(&retention.least_retained, heap->retained);
        note_least(&retention.least_free, all_free);
        return;
    }
    const size_t halvings = smaller((now - start) / period, 63);
    const size_t earned = counter_get(&retention.earned);
    const size_t needless = smaller(earned, counter_get(&retention.least_free));
    counter_set(&retention.earned, earned - needless + (needless >> halvings));
    counter_set(&retention.purged, counter_get(&retention.purged) >> halvings);
    if (option(OPTION_RETAIN) == 0 || option(OPTION_BACKGROUND_PURGE)) {
        const size_t idle = excess(smaller(counter_get(&retention.least_retained), heap->retained),
                                   RETAIN_BASE / 2 + heap->in_use / 8);
        note_purged(span_purge(idle - (idle >> halvings)));
    }
    counter_set(&retention.least_retained, usage_retained());
    counter_set(&retention.least_free, usage_retained() + heap->slabs - heap->small);
}

/* A sweep visits every slab, so it waits until the blocks in use have fallen by a quarter since the
 * last one, or by an eighth of all slab memory from a later peak. */
static void sweep_sparse_slabs(const struct heap_state *heap, size_t bound) {
    const size_t threshold = counter_get(&retention.sweep_below);
    const size_t from_peak = excess(heap->small, larger(heap->small / 4, heap->slabs / 8));
    if (from_peak > threshold + threshold / 16)
        counter_set(&retention.sweep_below, from_peak);
    else if (heap->small < threshold && heap->slabs - heap->small > bound &&
             counter_replace(&retention.sweep_below, threshold, heap->small / 4 * 3))
        note_purged(central_purge(true));
}

void retention_check(void) {
    const struct heap_state heap = read_heap_state();
    forget_with_time(&heap);
    learn_from_regrowth();
    const size_t fixed = option(OPTION_RETAIN);
    const size_t bound =
        fixed != 0 ? fixed - 1 : RETAIN_BASE + heap.in_use + counter_get(&retention.earned);
    sweep_sparse_slabs(&heap, bound);
    const size_t retained = usage_retained();
    if (retained > bound)
        note_purged(span_purge(retained - bound));
}

bool retention_has_surplus(void) {
    return usage_retained() > RETAIN_BASE / 2 + read_heap_state().in_use / 8 + MIB;
}

size_t retention_purge_all(void) {
    central_bury_dead();
    const size_t inside_slabs = central_purge(false);
    counter_set(&retention.earned, 0);
    counter_set(&retention.purged, 0);
    return inside_slabs + span_purge(SIZE_MAX);
}
