/* The quarantine of small blocks. A thread uses the rings that go with its cache's index, and a
 * slot's note is the block's capacity. */
#include "modes/quarantine.h"

#include "core/block.h"
#include "core/thread.h"
#include "modes/mode.h"
#include "modes/poison.h"
#include "modes/quarantine_large.h"
#include "modes/ring.h"
#include "os/guard.h"

#define RING_PAIRS 64
#define LIGHT_MAX (1 * KIB)
#define LIGHT_SLOTS (128 * RING_SCALE)
#define HEAVY_SLOTS (8 * RING_SCALE)

_Static_assert(SMALL_MAX < (size_t)1 << (64 - NOTE_SHIFT), "a note holds a small capacity");

static struct ring_pair {
    _Alignas(CACHE_LINE) counter light_cursor;
    counter heavy_cursor;
    ring_slot light[LIGHT_SLOTS];
    ring_slot heavy[HEAVY_SLOTS];
} ring_pairs[RING_PAIRS] BULKY;

static NOINLINE void release_small(struct cache *cache, uintptr_t content) {
    char *const block = block_in_slot(content);
    const size_t capacity = content >> NOTE_SHIFT;
    checker_allow_initialised(block, capacity);
    const uint64_t seal = seal_read(block, capacity);
    if (UNLIKELY(!poison_is_intact(block, capacity - SEAL_SIZE) ||
                 !seal_is_live(block, capacity, seal ^ SEAL_FREED)))
        poison_report(block, 0, capacity - SEAL_SIZE,
                      smaller(seal_size(block, capacity, seal), capacity));
    if (UNLIKELY(!cache_push_unmarked(cache, block)))
        block_free(block);
}

/* Puts a small block in a ring, and gives what it displaces. A block has left the processor's cache
 * by the time it is checked, so both ends of the one after next are fetched now. */
ALWAYS_INLINE uintptr_t turn_ring(ring_slot *slots, size_t count, counter *cursor,
                                  const char *block, size_t capacity) {
    const size_t position = counter_get(cursor);
    counter_set(cursor, position + 1);
    const uintptr_t soon =
        atomic_load_explicit(&slots[(position + 2) % count], memory_order_relaxed);
    PREFETCH(block_in_slot(soon));
    PREFETCH(block_in_slot(soon + (soon >> NOTE_SHIFT) - SEAL_SIZE));
    return exchange_slot(&slots[position % count], block, capacity);
}

void quarantine_small(char *block, size_t capacity) {
    poison_range(block, capacity - SEAL_SIZE);
    checker_forbid(block, capacity);
    struct cache *const cache = thread_cache();
    struct ring_pair *const rings = &ring_pairs[cache->link.index % RING_PAIRS];
    const uintptr_t oldest =
        capacity <= LIGHT_MAX
            ? turn_ring(rings->light, LIGHT_SLOTS, &rings->light_cursor, block, capacity)
            : turn_ring(rings->heavy, HEAVY_SLOTS, &rings->heavy_cursor, block, capacity);
    if (LIKELY(oldest != 0))
        release_small(cache, oldest);
}

ALWAYS_INLINE bool short_block_is_untouched(const char *block, size_t capacity, uint64_t poison) {
    uint64_t changed = load_word(block) ^ poison;
    for (size_t end = capacity - 16; end != 0; end -= 16)
        changed |= (load_word(block + end - 8) ^ poison) | (load_word(block + end) ^ poison);
    const uint64_t plain = seal_read(block, capacity) ^ seal_key(block) ^ SEAL_FREED;
    return changed == 0 && plain == (plain >> 40 & SHORT_SPARE_MAX) * SEAL_PER_SPARE_BYTE;
}

void quarantine_short(char *block, size_t capacity) {
    struct cache *const cache = thread_cache();
    const uint64_t poison = counter_get(&seal_secrets.poison);
    const uint64_t pair[2] = {poison, poison};
    store_word(block, poison);
    for (size_t end = capacity - 16; end != 0; end -= 16)
        memcpy(block + end - 8, pair, sizeof pair);
    struct ring_pair *const rings = &ring_pairs[cache->link.index % RING_PAIRS];
    const uintptr_t oldest =
        turn_ring(rings->light, LIGHT_SLOTS, &rings->light_cursor, block, capacity);
    block = block_in_slot(oldest);
    capacity = oldest >> NOTE_SHIFT;
    if (LIKELY(capacity - 1 < SHORT_MAX && short_block_is_untouched(block, capacity, poison))) {
        if (UNLIKELY(!cache_push_unmarked(cache, block)))
            block_free(block);
    } else if (oldest != 0) {
        release_small(cache, oldest);
    }
}

static bool empty_small_ring(ring_slot *slots, size_t count) {
    bool any = false;
    for (size_t index = 0; index < count; index++) {
        const uintptr_t content = vacate_slot(&slots[index]);
        if (content != 0)
            release_small(thread_cache(), content);
        any |= content != 0;
    }
    return any;
}

bool quarantine_empty(void) {
    bool any = false;
    for (size_t index = 0; index < smaller(pool_count(&cache_pool) + 1, RING_PAIRS); index++) {
        any |= empty_small_ring(ring_pairs[index].light, LIGHT_SLOTS);
        any |= empty_small_ring(ring_pairs[index].heavy, HEAVY_SLOTS);
    }
    return quarantine_empty_large() || any;
}

/* A stale write late in the program's life would otherwise never be looked for. */
OS_AT_EXIT(check_quarantine_at_exit) {
    if (mode_is_on(MODE_HARDEN))
        quarantine_empty();
}
