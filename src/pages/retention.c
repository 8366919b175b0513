/* Threads may mix their words here, or undo each other's. The policy takes any values, so that only
 * shifts a purge. */
#include "pages/retention.h"

#include "base/options.h"
#include "pages/usage.h"

#define HISTORY_WORDS (sizeof(struct history) / sizeof(size_t))

enum eviction { NONE_EVICTED, EVICTED, EVICTED_IN_VAIN };

static struct {
    _Alignas(CACHE_LINE) counter earned;
    counter purged;
    counter claimable;
    counter step;
    counter round;
    counter purged_at;
    counter swing; /* Before the last decay. */
    counter eviction;
    _Alignas(CACHE_LINE) counter history[HISTORY_WORDS];
} retention;

static void set_if_changed(counter *number, size_t value) {
    if (counter_get(number) != value)
        counter_set(number, value);
}

static struct credit load_credit(void) {
    return (struct credit){counter_get(&retention.earned),    counter_get(&retention.purged),
                           counter_get(&retention.claimable), counter_get(&retention.step),
                           counter_get(&retention.round),     counter_get(&retention.purged_at)};
}

static void store_credit(struct credit credit) {
    set_if_changed(&retention.earned, credit.earned);
    set_if_changed(&retention.purged, credit.purged);
    set_if_changed(&retention.claimable, credit.claimable);
    set_if_changed(&retention.step, credit.step);
    set_if_changed(&retention.round, credit.round);
    set_if_changed(&retention.purged_at, credit.purged_at);
}

static struct plan plan_with(struct figures heap, size_t earned, bool settled) {
    const struct overrides overrides = {.fixed = option(OPTION_RETAIN),
                                        .at_least = option(OPTION_KEEP_AT_LEAST),
                                        .background = option(OPTION_BACKGROUND_PURGE) != 0};
    return policy_plan(heap, earned, settled, overrides);
}

struct plan retention_plan(struct figures heap) {
    counter *const settled = &retention.history[offsetof(struct history, settled) / sizeof(size_t)];
    return plan_with(heap, counter_get(&retention.earned), counter_get(settled) != 0);
}

struct plan retention_plan_at_rest(struct figures heap) {
    return plan_with(heap, 0, true);
}

struct plan retention_advance(struct figures heap, uint64_t now, bool record) {
    union {
        struct history history;
        size_t words[HISTORY_WORDS];
    } copy;
    for (size_t word = 0; word < HISTORY_WORDS; word++)
        copy.words[word] = counter_get(&retention.history[word]);
    const size_t earned = counter_get(&retention.earned);
    copy.history = policy_advance(copy.history, heap, earned, now);
    for (size_t word = 0; record && word < HISTORY_WORDS; word++)
        set_if_changed(&retention.history[word], copy.words[word]);
    return plan_with(heap, earned, copy.history.settled != 0);
}

void retention_note_purge(size_t size) {
    const struct credit credit = load_credit();
    store_credit(credit_after_purge(credit, size, os_microseconds()));
}

void retention_note_growth(size_t size, bool of_spans) {
    const struct credit credit = load_credit();
    if (credit.purged != 0 || credit.claimable != 0)
        store_credit(credit_after_growth(
            credit, size, larger(counter_get(&retention.swing), counter_get(&heap_usage.fall)),
            os_microseconds()));
    if (of_spans && counter_get(&retention.eviction) == EVICTED)
        counter_set(&retention.eviction, EVICTED_IN_VAIN);
}

void retention_decay(size_t swing, uint64_t elapsed) {
    store_credit(credit_after_decay(load_credit(), swing, elapsed));
    set_if_changed(&retention.swing, swing);
    set_if_changed(&retention.eviction, NONE_EVICTED);
}

size_t retention_over_peak(size_t size) {
    if (option(OPTION_RETAIN) != 0 || option(OPTION_KEEP_AT_LEAST) != 0)
        return 0;
    return excess(counter_get(&heap_usage.footprint) + size, counter_get(&heap_usage.peak));
}

bool retention_lets_spans_go(void) {
    if (counter_get(&retention.eviction) == EVICTED_IN_VAIN)
        return false;
    set_if_changed(&retention.eviction, EVICTED);
    return true;
}

void retention_forget(void) {
    store_credit((struct credit){0});
}
