#include "core/depth.h"

size_t depth_allowance(size_t allowance, size_t trips, uint64_t elapsed) {
    const size_t deserved = trips * ALLOWANCE_PER_TRIP_A_MICROSECOND / larger(elapsed, 1);
    const size_t least = allowance >> clamp(elapsed / REVIEW_PERIOD, 1, 63);
    return larger(clamp(deserved, least, larger(ALLOWANCE_GROWTH * allowance, CACHE_UNGRANTED)),
                  ALLOWANCE_MIN);
}

bool depth_could_hold(size_t block_size, size_t blocks) {
    return blocks / 2 <= BIN_DEEP_BLOCKS && blocks / 2 * block_size <= CACHE_BUDGET;
}

size_t depth_limit(size_t block_size, size_t allowance, bool swinging) {
    const size_t least = block_size < 2 * (size_t)CACHE_LINE ? BIN_LINE_BLOCKS : 0;
    const size_t usual =
        smaller(larger(allowance / BIN_USUAL_SHARE / block_size, least), BIN_USUAL_BLOCKS);
    if (!swinging)
        return usual;
    return clamp(allowance / BIN_DEEP_SHARE / larger(block_size, BIN_PINNED_SIZE), usual,
                 BIN_DEEP_BLOCKS);
}

size_t depth_grant(size_t footprint, size_t limit, size_t others, size_t trips) {
    const size_t most = limit == 0 ? SIZE_MAX : limit / CACHE_LIMIT_SHARE;
    const size_t budget = smaller(CACHE_BUDGET + footprint / CACHE_BUDGET_SHARE, most);
    const size_t expired = trips < GRANT_EXPIRY_TRIPS ? 0 : smaller(CACHE_BUDGET / 2, most / 16);
    return larger(excess(budget, others), expired);
}

size_t depth_tick_calls(size_t calls, uint64_t elapsed) {
    return elapsed > TICK_PERIOD ? larger(calls * TICK_PERIOD / elapsed, 1)
                                 : smaller(calls + calls / 16 + 1, TICK_CALLS_MAX);
}
