#include "core/usage.h"

#include "core/arithmetic.h"
#include "core/options.h"

INTERNAL_DEFINITION struct usage heap_usage;

bool usage_charge(size_t size) {
    const size_t limit = option(OPTION_LIMIT);
    size_t seen;
    do {
        seen = counter_get(&heap_usage.footprint);
        if (limit != 0 && seen + size > limit)
            return false;
    } while (!counter_replace(&heap_usage.footprint, seen, seen + size));
    return true;
}

void usage_refund(size_t size) {
    counter_subtract(&heap_usage.footprint, size);
}

void usage_note_peak(void) {
    const size_t now = counter_get(&heap_usage.footprint);
    size_t peak;
    do
        peak = counter_get(&heap_usage.peak);
    while (peak < now && !counter_replace(&heap_usage.peak, peak, now));
}

size_t usage_retained(void) {
    return excess(counter_get(&heap_usage.footprint),
                  counter_get(&heap_usage.mapped) + counter_get_or_zero(&heap_usage.spans));
}
