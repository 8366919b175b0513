#include "pages/limit.h"

#include "base/options.h"

INTERNAL_DEFINITION counter limit_promised;

static bool is_within_limit(size_t size) {
    const size_t limit = option(OPTION_LIMIT);
    return limit == 0 || size <= limit;
}

bool usage_has_room(size_t size) {
    return is_within_limit(counter_get(&limit_promised) + size);
}

bool usage_promise(size_t size) {
    size_t seen;
    do {
        seen = counter_get(&limit_promised);
        if (!is_within_limit(seen + size))
            return false;
    } while (!counter_replace(&limit_promised, seen, seen + size));
    return true;
}

void usage_withdraw(size_t size) {
    counter_subtract(&limit_promised, size);
}
