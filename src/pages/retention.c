#include "pages/retention.h"

#include "base/options.h"

#define HISTORY_WORDS (sizeof(struct history) / sizeof(size_t))

/* A reader may get words of two entries. The policy takes any values, so that only shifts a purge.
 */
static _Alignas(CACHE_LINE) counter history_words[HISTORY_WORDS];

union history_copy {
    struct history history;
    size_t words[HISTORY_WORDS];
};

static struct history load_history(void) {
    union history_copy copy;
    for (size_t word = 0; word < HISTORY_WORDS; word++)
        copy.words[word] = counter_get(&history_words[word]);
    return copy.history;
}

static struct plan plan_from(const struct history *history, struct figures heap) {
    /* Huge pages that were asked for leave that much idle. */
    const size_t for_huge = option(OPTION_HUGE_PAGES) == HUGE_PAGES_ALWAYS ? 2 * GRANULE : 0;
    const size_t fixed = option(OPTION_RETAIN);
    const struct wishes wishes = {
        .fixed = fixed,
        .at_least = larger(option(OPTION_KEEP_AT_LEAST), fixed == 0 ? for_huge : 0),
        .background = option(OPTION_BACKGROUND_PURGE) != 0};
    return policy_plan(history, heap, wishes);
}

struct plan retention_plan(struct figures heap) {
    const struct history history = load_history();
    return plan_from(&history, heap);
}

struct plan retention_plan_at_rest(struct figures heap) {
    return plan_from(&(struct history){0}, heap);
}

struct plan retention_advance(struct figures heap, uint64_t now, bool record) {
    const union history_copy copy = {policy_advance(load_history(), heap, now)};
    for (size_t word = 0; record && word < HISTORY_WORDS; word++)
        counter_set(&history_words[word], copy.words[word]);
    return plan_from(&copy.history, heap);
}

void retention_forget(void) {
    counter_set(&history_words[offsetof(struct history, credit) / sizeof(size_t)], 0);
}
