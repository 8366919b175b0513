#include "pages/usage.h"

#include "base/arithmetic.h"
#include "base/options.h"

#define TIGHT_FOR_MAPPINGS 128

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

void usage_note_refusal(void) {
    counter_set(&heap_usage.tight, TIGHT_FOR_MAPPINGS);
}

void usage_note_freed_mapping(void) {
    const size_t left = counter_get(&heap_usage.tight);
    if (left != 0)
        counter_set(&heap_usage.tight, left - 1);
}

bool usage_is_tight(void) {
    return counter_get(&heap_usage.tight) != 0;
}

size_t usage_retained(void) {
    return excess(counter_get(&heap_usage.footprint),
                  counter_get(&heap_usage.mapped) + counter_get_or_zero(&heap_usage.spans));
}
