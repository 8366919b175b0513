#include "pages/filling.h"

#include "base/options.h"
#include "base/tuning.h"
#include "pages/units.h"

#define SAMPLES 3

static counter filled_bytes;

/* A mode may have tagged, fenced or poisoned the pages. */
static bool may_sample(size_t size, size_t least) {
    return size >= least && !option(OPTION_INSTRUMENTED);
}

static bool is_zero(const char *start, size_t size) {
    for (size_t line = 0; line < size; line += CACHE_LINE) {
        uint64_t bits = 0;
        for (size_t offset = 0; offset < CACHE_LINE; offset += sizeof bits) {
            uint64_t word;
            memcpy(&word, start + line + offset, sizeof word);
            bits |= word;
        }
        if (bits != 0)
            return false;
    }
    return true;
}

/* A page counts as unused only if it is all zeroes, and as filled only if its start is not. */
static bool samples_are_all(const char *start, size_t size, bool zero) {
    for (size_t sample = 1; sample <= SAMPLES; sample++)
        if (is_zero(start + round_down(size / (SAMPLES + 1) * sample, PAGE),
                    zero ? PAGE : 4 * (size_t)CACHE_LINE) != zero)
            return false;
    return true;
}

void filling_clear(char *start, size_t size) {
    const bool keeping = option(OPTION_RETAIN) != 0 || option(OPTION_KEEP_AT_LEAST) != 0;
    const bool purged = !keeping && may_sample(size, LAZY_CLEAR_MIN) && os_page_size() <= UNIT &&
                        (units_flags(units_at(start, size)) & GRANULE_HUGE) == 0 &&
                        samples_are_all(start, size, true) && os_zero(start, size);
    if (!purged)
        memset(start, 0, size);
}

void filling_note(const char *span, size_t size) {
    const size_t seen = counter_get(&filled_bytes);
    if (may_sample(size, CARVED_MAX + UNIT) && seen < FILLED_MAX && os_has_huge_pages() &&
        samples_are_all(span, size, false))
        counter_replace(&filled_bytes, seen, smaller(seen + size, FILLED_MAX));
}

bool filling_spend(size_t size) {
    const size_t seen = counter_get(&filled_bytes);
    return seen >= size && counter_replace(&filled_bytes, seen, seen - size);
}
