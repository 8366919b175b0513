/* A granule's `huge` flag only saves system calls, so it is relaxed. A purge that races with
 * huge_make can be undone by it, which leaves at most that granule resident until its next use. */
#include "pages/huge.h"

#include "base/options.h"
#include "pages/usage.h"

/* Huge pages begin once slabs hold this much, and only a span this small brings one in. */
#define HUGE_PAGES_FROM (4 * MIB)
#define HUGE_PAGES_SPAN_MAX (512 * KIB)

static bool huge_pages_allowed(void) {
    return option(OPTION_HUGE_PAGES) != HUGE_PAGES_NEVER && option(OPTION_HAS_HUGE_PAGES);
}

/* Most of a new huge page is free. A fixed bound with no room for it would purge it at once. */
static bool may_retain_granule(void) {
    const size_t fixed = option(OPTION_RETAIN);
    return fixed == 0 || usage_retained() + GRANULE < fixed;
}

/* Slabs are filled, but a large block may never be. So long as well-filled slabs are most of the
 * heap, the lesser large blocks share their huge pages, which bounds what those can waste. */
bool huge_suits_span(size_t size) {
    const size_t slabs = counter_get_or_zero(&heap_usage.slabs);
    const size_t small = counter_get_or_zero(&heap_usage.small);
    const bool dense = size <= HUGE_PAGES_SPAN_MAX && slabs >= HUGE_PAGES_FROM &&
                       small >= counter_get_or_zero(&heap_usage.spans) / 2;
    return (dense || option(OPTION_HUGE_PAGES) == HUGE_PAGES_ALWAYS) && huge_pages_allowed() &&
           may_retain_granule();
}

bool huge_covers(struct leaf *leaf, size_t unit) {
    return atomic_load_explicit(&leaf->huge[unit / GRANULE_UNITS], memory_order_relaxed);
}

void huge_make(struct leaf *leaf, size_t unit, bool untouched) {
    if (!atomic_exchange_explicit(&leaf->huge[unit / GRANULE_UNITS], true, memory_order_relaxed))
        os_make_huge(unit_address(leaf, round_down(unit, GRANULE_UNITS)), untouched);
}

void huge_note_purge(struct units units) {
    for (size_t unit = round_down(units.first, GRANULE_UNITS); unit < units.end;
         unit += GRANULE_UNITS)
        atomic_store_explicit(&units.leaf->huge[unit / GRANULE_UNITS], false, memory_order_relaxed);
}
