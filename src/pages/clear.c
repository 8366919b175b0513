#include "pages/clear.h"

#include "base/tuning.h"
#include "pages/page_map.h"

ALWAYS_INLINE bool lines_are_zero(const char *start, size_t size) {
    uint64_t bits[CACHE_LINE / sizeof(uint64_t)] = {0};
    for (const char *line = start; line < start + size; line += CACHE_LINE) {
        for (size_t index = 0; index < CACHE_LINE / sizeof(uint64_t); index++) {
            uint64_t word;
            memcpy(&word, line + index * sizeof word, sizeof word);
            bits[index] |= word;
        }
    }
    return (bits[0] | bits[1] | bits[2] | bits[3] | bits[4] | bits[5] | bits[6] | bits[7]) == 0;
}

NOINLINE void clear_reused(char *start, size_t size) {
    char *const end = start + size;
    char *dirty = start; /* From here to `page`, everything has yet to be cleared. */
    for (char *page = (char *)round_up((uintptr_t)start, PAGE);
         size > MAPPING_MIN && page + PAGE <= end; page += PAGE) {
        if (!lines_are_zero(page, CACHE_LINE) || !lines_are_zero(page, PAGE))
            continue;
        if (dirty != page)
            memset(dirty, 0, (size_t)(page - dirty));
        dirty = page + PAGE;
    }
    memset(dirty, 0, (size_t)(end - dirty));
}
