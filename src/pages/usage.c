#include "pages/usage.h"

INTERNAL_DEFINITION struct usage heap_usage;

void usage_grow(size_t size) {
    const size_t now = counter_add(&heap_usage.footprint, size);
    size_t peak;
    do
        peak = counter_get(&heap_usage.peak);
    while (peak < now && !counter_replace(&heap_usage.peak, peak, now));
}

/* Even if every shard errs the same way, the totals are out by a small share of a large heap. */
void usage_tally(struct visit *visit, enum tally_kind tally, size_t change) {
    const size_t lag =
        clamp(counter_get(&heap_usage.footprint) / 32 / SHARD_COUNT, KEEP_BASE / 8, GRANULE);
    counter *const part = &heap_usage.shards[visit->shard].parts[tally];
    if (change + lag <= 2 * lag) {
        if (counter_add(part, change) + lag <= 2 * lag)
            return;
        change = counter_drain(part);
    }
    counter_add(&heap_usage.totals[tally], change);
    visit->changed = true;
}

struct figures usage_figures(void) {
    const size_t purged = counter_get_or_zero(&heap_usage.purged);
    const size_t large = counter_get_or_zero(&heap_usage.totals[TALLY_LARGE]);
    const size_t slabs = excess(counter_get_or_zero(&heap_usage.totals[TALLY_SLABS]), purged);
    const size_t small = counter_get_or_zero(&heap_usage.totals[TALLY_SMALL]);
    const size_t blocks = small + counter_get_or_zero(&heap_usage.totals[TALLY_MIDDLING]);
    const size_t backed =
        excess(counter_get(&heap_usage.footprint), counter_get(&heap_usage.mapped));
    return (struct figures){.used = large + blocks,
                            .small = small,
                            .idle = excess(backed, large + slabs),
                            .scattered = excess(slabs, blocks)};
}
