/* Large blocks wait in one ring, and a slot's note says how its block is watched. Watching all of a
 * block costs more than many programs spend on using it, so that is done only up to a rate. */
#include "modes/quarantine_large.h"

#include "base/tuning.h"
#include "core/block.h"
#include "modes/mode.h"
#include "modes/poison.h"
#include "modes/ring.h"
#include "os/guard.h"
#include "pages/purge.h"

#define LARGE_SLOTS (8 * RING_SCALE)
#define LARGE_BYTES_MAX (64 * MIB)
#define STUMP_RECORDS (2 * LARGE_SLOTS) /* A record must outlast its block's slot. */
#define FENCES_MAX (2 * LARGE_SLOTS)

/* Above this, fencing a block's pages off is cheaper than poisoning them. */
#define POISON_MAX (512 * KIB)

/* In bytes a second. Each takes about a tenth of one thread's time, or a little less. */
#define POISON_RATE (512 * MIB)
#define FENCE_RATE (4096 * MIB)
#define PURGE_RATE (256 * MIB) /* The next user pays for this, in page faults. */

/* A burst may use so much of each in advance. */
#define RATE_ADVANCE (250 * MILLISECOND)

#define WATCHED_END KIB

enum watch {
    WATCH_POISONED, /* All of it. */
    WATCH_FENCED,   /* Its whole pages, short of the one with the seal. The rest is poisoned. */
    WATCH_ENDS,     /* Both ends of what the program asked for are poisoned. */
    WATCH_STUMP     /* See cut_to_stump. What is left is poisoned. */
};

static struct {
    counter cursor;
    counter poison_spent_until;
    counter fence_spent_until;
    counter purge_spent_until;
    ring_slot slots[LARGE_SLOTS];

    /* Blocks whose fences the OS would not lift. `fences` counts these and all other fenced blocks,
     * so there is always room here. */
    counter fences;
    ring_slot refused[FENCES_MAX];

    struct {
        counter block;
        counter size;
    } stumps[STUMP_RECORDS]; /* For reports only. */
} large_ring;

/* Offsets in a block. Poison lies before `gap`, and from `gap_end` to `end`. */
struct layout {
    size_t gap;
    size_t gap_end;
    size_t end;
};

static struct layout layout_of(const char *block, size_t capacity, enum watch watch) {
    const size_t seal = capacity - SEAL_SIZE;
    if (watch == WATCH_FENCED) {
        const uintptr_t address = (uintptr_t)block;
        return (struct layout){round_up(address, os_page_size()) - address,
                               round_down(address + seal, os_page_size()) - address, seal};
    }
    if (watch != WATCH_ENDS)
        return (struct layout){0, 0, seal};
    const size_t size =
        round_down(seal_size(block, capacity, seal_read(block, capacity)), MIN_ALIGNMENT);
    const size_t end = smaller(size + MIN_ALIGNMENT, seal);
    return size < 2 * WATCHED_END ? (struct layout){0, 0, end}
                                  : (struct layout){WATCHED_END, size - WATCHED_END, end};
}

size_t quarantine_size_in_life(const char *block, size_t sealed_size) {
    for (size_t index = 0; index < STUMP_RECORDS; index++)
        if (counter_get(&large_ring.stumps[index].block) == (uintptr_t)block)
            return counter_get(&large_ring.stumps[index].size);
    return sealed_size;
}

static NOINLINE _Noreturn void report_stale_write(const char *block, size_t capacity, size_t start,
                                                  size_t end) {
    const size_t size = seal_size(block, capacity, seal_read(block, capacity));
    poison_report(block, start, end, quarantine_size_in_life(block, smaller(size, capacity)));
}

/* The seal comes first, as the layout may depend on it. */
static struct layout check_large_block(const char *block, size_t capacity, enum watch watch) {
    if (!seal_is_live(block, capacity, seal_read(block, capacity) ^ SEAL_FREED))
        report_stale_write(block, capacity, capacity - SEAL_SIZE, capacity - SEAL_SIZE);
    const struct layout layout = layout_of(block, capacity, watch);
    if (layout.gap != 0 && !poison_is_intact(block, layout.gap))
        report_stale_write(block, capacity, 0, layout.gap);
    if (!poison_is_intact(block + layout.gap_end, layout.end - layout.gap_end))
        report_stale_write(block, capacity, layout.gap_end, layout.end);
    return layout;
}

static void keep_refused(const char *block) {
    for (size_t index = 0;; index++) {
        uintptr_t empty = 0;
        if (atomic_compare_exchange_strong_explicit(&large_ring.refused[index % FENCES_MAX], &empty,
                                                    (uintptr_t)block, memory_order_acq_rel,
                                                    memory_order_relaxed))
            return;
    }
}

/* A fenced block must not be freed, or its next user would fault. */
static bool lift_fence(char *block, struct layout layout) {
    if (!os_unfence(block + layout.gap, layout.gap_end - layout.gap)) {
        os_discard(block + layout.gap, layout.gap_end - layout.gap);
        keep_refused(block);
        return false;
    }
    counter_subtract(&large_ring.fences, 1);
    return true;
}

static void forget_stump(const char *block) {
    for (size_t index = 0; index < STUMP_RECORDS; index++)
        if (counter_get(&large_ring.stumps[index].block) == (uintptr_t)block)
            counter_set(&large_ring.stumps[index].block, 0);
}

/* Each of these three returns whether a block was freed. */
static bool release_large(char *block, size_t capacity, enum watch watch) {
    checker_allow_initialised(block, capacity);
    const struct layout layout = check_large_block(block, capacity, watch);
    if (watch == WATCH_FENCED && !lift_fence(block, layout))
        return false;
    if (watch == WATCH_STUMP)
        forget_stump(block);
    block_free(block);
    return true;
}

static bool release_from_ring(uintptr_t content) {
    char *const block = block_in_slot(content);
    return block != NULL &&
           release_large(block, large_size(block), (enum watch)(content >> NOTE_SHIFT));
}

static bool retry_refused(size_t index) {
    char *const block = block_in_slot(vacate_slot(&large_ring.refused[index % FENCES_MAX]));
    return block != NULL && release_large(block, large_size(block), WATCH_FENCED);
}

/* A mapping too large to wait here is cut down to a stump, which still knows that it is freed. The
 * rest is unmapped, so that a stale access faults. */
static bool cut_to_stump(char *block, size_t capacity, size_t position) {
    const size_t size = seal_size(block, capacity, seal_read(block, capacity));
    if (block_resize_large(block, UNIT, false) == NULL)
        return false;
    counter_set(&large_ring.stumps[position % STUMP_RECORDS].size, size);
    counter_set(&large_ring.stumps[position % STUMP_RECORDS].block, (uintptr_t)block);
    atomic_store_explicit(seal_word(block, large_size(block)), seal_key(block) ^ SEAL_FREED,
                          memory_order_relaxed);
    return true;
}

/* Threads that race here may be charged as one. */
static bool rate_allows(counter *spent_until, size_t bytes, size_t rate) {
    const uint64_t now = os_microseconds();
    const uint64_t from = larger(counter_get(spent_until), now);
    if (from - now >= RATE_ADVANCE)
        return false;
    counter_set(spent_until, from + smaller(bytes, LARGE_BYTES_MAX) * SECOND / rate);
    return true;
}

static bool raise_fence(char *block, struct layout layout) {
    if (counter_add(&large_ring.fences, 1) <= FENCES_MAX &&
        os_fence(block + layout.gap, layout.gap_end - layout.gap))
        return true;
    counter_subtract(&large_ring.fences, 1);
    return false;
}

/* Summed afresh, as a count beside the slots would stay wrong if a fork fell between the two. */
static size_t waiting_bytes(void) {
    size_t bytes = 0;
    for (size_t index = 0; index < LARGE_SLOTS; index++) {
        const uintptr_t content =
            atomic_load_explicit(&large_ring.slots[index], memory_order_relaxed);
        bytes += content != 0 ? large_size(block_in_slot(content)) : 0;
    }
    return bytes;
}

/* Does all but the poisoning. A checker needs no fence. */
static enum watch begin_watch(char *block, size_t capacity) {
    if (capacity <= POISON_MAX)
        return rate_allows(&large_ring.poison_spent_until, capacity, POISON_RATE) ? WATCH_POISONED
                                                                                  : WATCH_ENDS;
    const struct layout pages = layout_of(block, capacity, WATCH_FENCED);
    if (capacity > GRANULE && rate_allows(&large_ring.purge_spent_until, capacity, PURGE_RATE))
        purge_waiting(block + pages.gap, pages.gap_end - pages.gap, waiting_bytes() + capacity);
    return !mode_is_on(MODE_CHECKER) &&
                   rate_allows(&large_ring.fence_spent_until, capacity, FENCE_RATE) &&
                   raise_fence(block, pages)
               ? WATCH_FENCED
               : WATCH_ENDS;
}

void quarantine_large(char *block, size_t capacity) {
    const size_t position = counter_add(&large_ring.cursor, 1);
    const bool cut = capacity > LARGE_BYTES_MAX && !mode_is_on(MODE_CHECKER) &&
                     cut_to_stump(block, capacity, position);
    if (cut)
        capacity = large_size(block);
    const enum watch watch = cut ? WATCH_STUMP : begin_watch(block, capacity);
    const struct layout layout = layout_of(block, capacity, watch);
    if (layout.gap != 0)
        poison_range(block, layout.gap);
    poison_range(block + layout.gap_end, layout.end - layout.gap_end);
    checker_forbid(block, capacity);

    retry_refused(position);
    release_from_ring(exchange_slot(&large_ring.slots[position % LARGE_SLOTS], block, watch));
    for (size_t age = 1; age < LARGE_SLOTS && waiting_bytes() > LARGE_BYTES_MAX; age++)
        release_from_ring(vacate_slot(&large_ring.slots[(position + age) % LARGE_SLOTS]));
}

/* At a limit on data, what stops a fence from being lifted may be the heap's own free memory. */
static bool make_room_and_retry(void) {
    bool trimmed = false;
    bool any = false;
    for (size_t index = 0; index < FENCES_MAX; index++) {
        if (atomic_load_explicit(&large_ring.refused[index], memory_order_relaxed) == 0)
            continue;
        if (!trimmed)
            block_trim();
        trimmed = true;
        any |= retry_refused(index);
    }
    return any;
}

/* A block that a lost thread had in hand will never reach a slot or leave one. */
void quarantine_recount_fences(void) {
    size_t fences = 0;
    for (size_t index = 0; index < LARGE_SLOTS; index++)
        fences += atomic_load(&large_ring.slots[index]) >> NOTE_SHIFT == WATCH_FENCED;
    for (size_t index = 0; index < FENCES_MAX; index++)
        fences += atomic_load(&large_ring.refused[index]) != 0;
    counter_set(&large_ring.fences, fences);
}

bool quarantine_empty_large(void) {
    bool any = false;
    for (size_t index = 0; index < LARGE_SLOTS; index++)
        any |= release_from_ring(vacate_slot(&large_ring.slots[index]));
    for (size_t round = 0; round < FENCES_MAX && make_room_and_retry(); round++)
        any = true;
    return any;
}
