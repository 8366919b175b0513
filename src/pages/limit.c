/* A request is granted if promised + size <= limit + discount. The discount is 0 for a limit in
 * bytes. For a share of memory it is worked out from a reading of what is resident, which is taken
 * only when the promises alone would pass the limit, and always before a refusal:
 *
 *   counted  = promised - discount, brought to between resident and resident + claims
 *   discount = promised - counted
 *
 * So memory counts in full from when it is promised until a reading lets it off. A claim keeps a
 * reading from letting off the block that another thread has just been given and is still filling.
 *
 * The swap on limit_promised decides between threads. All else is an estimate, which the next
 * reading mends, so every access is relaxed. */
#include "pages/limit.h"

#include "base/options.h"
#include "base/tuning.h"
#include "os/capacity.h"
#include "os/os.h"
#include "os/thread_key.h"

INTERNAL_DEFINITION counter limit_promised;
INTERNAL_DEFINITION counter limit_is_share;

struct limit_claim {
    counter thread;
    counter size;
    counter made_at;
};

static struct {
    counter discount;
    counter granted; /* Since the last reading. */
    struct limit_claim claims[LIMIT_CLAIMS];
} residence BULKY;

size_t limit_discount(void) {
    return counter_get(&limit_is_share) ? counter_get(&residence.discount) : 0;
}

static void lower_discount(size_t size) {
    size_t seen;
    do
        seen = counter_get(&residence.discount);
    while (seen != 0 && !counter_replace(&residence.discount, seen, excess(seen, size)));
}

static size_t claimed_size(struct limit_claim *claim, uint64_t since) {
    return counter_get(&claim->made_at) >= since ? counter_get(&claim->size) : 0;
}

static uint64_t filled_before(uint64_t now, size_t size) {
    return excess(now, LIMIT_CLAIM_TIME + size / LIMIT_FILL_RATE);
}

/* Claims that were made before this time have lapsed. Threads may share one processor, so each has
 * the time that it takes to fill them all. */
static uint64_t claims_since(uint64_t now) {
    const size_t limit = option(OPTION_LIMIT);
    size_t sum = 0;
    for (size_t index = 0; index < LIMIT_CLAIMS; index++)
        sum += claimed_size(&residence.claims[index], filled_before(now, limit));
    return filled_before(now, smaller(sum, limit));
}

/* A thread that asks for more has done with that much of what it asked for before. */
static size_t claims_beside(size_t size) {
    const uint64_t since = claims_since(os_microseconds());
    size_t sum = 0;
    for (struct limit_claim *claim = residence.claims; claim < residence.claims + LIMIT_CLAIMS;
         claim++)
        sum += excess(claimed_size(claim, since),
                      counter_get(&claim->thread) == os_thread_key() ? size : 0);
    return sum;
}

/* This thread's claim, or else the smallest if that is under `size`. NULL if there is neither. */
static struct limit_claim *take_claim(size_t size, uint64_t since) {
    for (;;) {
        struct limit_claim *least = NULL;
        size_t least_size = size;
        size_t holder = 0;
        for (struct limit_claim *claim = residence.claims; claim < residence.claims + LIMIT_CLAIMS;
             claim++) {
            const size_t thread = counter_get(&claim->thread);
            if (thread == os_thread_key())
                return claim;
            if (claimed_size(claim, since) < least_size) {
                least = claim;
                least_size = claimed_size(claim, since);
                holder = thread;
            }
        }
        if (least == NULL || counter_replace(&least->thread, holder, os_thread_key()))
            return least;
    }
}

static NOINLINE void make_claim(size_t size) {
    const uint64_t now = os_microseconds();
    const uint64_t since = claims_since(now);
    counter_add(&residence.granted, size);
    struct limit_claim *const claim = take_claim(size, since);
    if (claim == NULL)
        return;
    const size_t rest = excess(claimed_size(claim, since), size);
    counter_set(&claim->size, larger(rest, size));
    if (size >= rest)
        counter_set(&claim->made_at, now);
}

/* Returns the new discount. Where the system does not tell, everything is taken to be resident. */
static NOINLINE size_t take_reading(size_t promised, size_t size) {
    const size_t before = excess(promised, counter_get(&residence.discount));
    const size_t claims = claims_beside(size);
    const size_t resident = os_memory_in_use();
    const size_t discount =
        resident == 0 ? 0 : excess(promised, clamp(before, resident, resident + claims));
    if (counter_get(&limit_promised) == promised) {
        counter_set(&residence.discount, discount);
        counter_set(&residence.granted, 0);
    }
    return discount;
}

static bool limit_admits(size_t promised, size_t size) {
    const size_t limit = option(OPTION_LIMIT);
    if (limit == 0 || promised + size <= limit)
        return true;
    if (!counter_get(&limit_is_share))
        return false;
    if (counter_get(&residence.granted) + size <= limit / LIMIT_READING_SHARE &&
        promised + size <= limit + counter_get(&residence.discount))
        return true;
    return promised + size <= limit + take_reading(promised, size);
}

bool usage_has_room(size_t size) {
    return limit_admits(counter_get(&limit_promised), size);
}

/* The claim comes first, so that a reading which sees the promise sees the claim too. */
bool usage_promise(size_t size) {
    size_t seen;
    do {
        seen = counter_get(&limit_promised);
        if (!limit_admits(seen, size))
            return false;
        if (counter_get(&limit_is_share))
            make_claim(size);
    } while (!counter_replace(&limit_promised, seen, seen + size));
    return true;
}

/* What goes may be just what was let off. */
void usage_withdraw(size_t size) {
    counter_subtract(&limit_promised, size);
    lower_discount(size);
}

NOINLINE bool usage_may_reuse_slowly(size_t size) {
    const size_t promised = counter_get(&limit_promised);
    if (promised <= option(OPTION_LIMIT))
        return true;
    if (!limit_admits(promised, size))
        return false;
    make_claim(size);
    lower_discount(size);
    return true;
}
