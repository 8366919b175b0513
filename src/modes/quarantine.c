/* Blocks wait in rings, and each that comes in displaces the oldest. A thread uses the rings that
 * go with its cache's index, and large blocks share one.
 *
 * A slot holds 0, or a block's address with a note above it. It changes only by exchange, with
 * acquire and release, and whoever takes a block out owns it. So threads may share a ring, any may
 * empty all of them, and nothing needs doing when a thread ends or the process forks. Threads that
 * share a cursor may both get one slot, which only shortens a stay. */
#include "modes/quarantine.h"

#include "core/block.h"
#include "core/thread.h"
#include "modes/mode.h"
#include "modes/seal.h"
#include "os/guard.h"
#include "os/report.h"
#include "pages/purge.h"

/* A checker sees a use after free only in here, and its user is not counting cache misses. */
#define RING_SCALE (CHECKERS_BUILT_IN ? 16 : 1)

#define WARD_COUNT 64
#define LIGHT_MAX (1 * KIB)
#define LIGHT_SLOTS (128 * RING_SCALE)
#define HEAVY_SLOTS (8 * RING_SCALE)
#define LARGE_SLOTS (8 * RING_SCALE)
#define STUMP_RECORDS (2 * LARGE_SLOTS) /* A record must outlast its block's slot. */
#define LARGE_BYTES_MAX (64 * MIB)

/* Above this, fencing a block's pages off is cheaper than poisoning them. */
#define POISON_MAX (512 * KIB)

#define NOTE_SHIFT 48
_Static_assert(ADDRESS_LIMIT >> NOTE_SHIFT == 1 && SMALL_MAX < (size_t)1 << 16,
               "a slot holds an address and a small block's capacity");

typedef _Atomic uintptr_t ring_slot;

static struct ward {
    _Alignas(CACHE_LINE) counter light_cursor;
    counter heavy_cursor;
    ring_slot light[LIGHT_SLOTS];
    ring_slot heavy[HEAVY_SLOTS];
} wards[WARD_COUNT];

static struct {
    counter cursor;
    counter bytes;
    ring_slot slots[LARGE_SLOTS];
    struct {
        counter block;
        counter size;
    } stumps[STUMP_RECORDS]; /* For reports only: see cut_to_stump. */
} large_ring;

ALWAYS_INLINE uintptr_t exchange_slot(ring_slot *slot, const char *block, size_t note) {
    return atomic_exchange_explicit(slot, (uintptr_t)block | note << NOTE_SHIFT,
                                    memory_order_acq_rel);
}

ALWAYS_INLINE char *block_in_slot(uintptr_t content) {
    return (char *)(content % ADDRESS_LIMIT);
}

/* Poison runs from a multiple of 16 to a seal or to the next multiple. */
ALWAYS_INLINE void poison_range(char *start, size_t size) {
    const uint64_t poison = counter_get(&seal_secrets.poison);
    if (size > 128) {
        memset(start, (uint8_t)poison, size);
        return;
    }
    const uint64_t pair[2] = {poison, poison};
    store_word(start, poison);
    for (size_t offset = size % sizeof pair; offset < size; offset += sizeof pair)
        memcpy(start + offset, pair, sizeof pair);
}

/* Separate lanes let the compiler use vectors. If each line equals the next, the first tells all.
 */
static NOINLINE uint64_t changes_in_lines(const char *start, size_t size, uint64_t poison) {
    uint64_t lanes[8] = {0};
    if (OS_HAS_FAST_MEMCMP && size > 4 * sizeof lanes) {
        if (OS_MEMCMP(start, start + sizeof lanes, size - sizeof lanes) != 0)
            return 1;
        size = sizeof lanes;
    }
    for (size_t offset = 0; offset < size; offset += sizeof lanes) {
        for (size_t lane = 0; lane < 8; lane++)
            lanes[lane] |= load_word(start + offset + lane * sizeof poison) ^ poison;
    }
    return lanes[0] | lanes[1] | lanes[2] | lanes[3] | lanes[4] | lanes[5] | lanes[6] | lanes[7];
}

ALWAYS_INLINE bool poison_is_intact(const char *start, size_t size) {
    const uint64_t poison = counter_get(&seal_secrets.poison);
    uint64_t changed = load_word(start) ^ poison;
    size_t offset = size % 16;
    if (size > 128) {
        const size_t lines = round_down(size - offset, 64);
        changed |= changes_in_lines(start + offset, lines, poison);
        offset += lines;
    }
    for (; offset < size; offset += 16)
        changed |= (load_word(start + offset) ^ poison) | (load_word(start + offset + 8) ^ poison);
    return changed == 0;
}

/* The first changed byte is at or after `offset`, or else in the seal. */
static NOINLINE _Noreturn void report_stale_write(const char *block, size_t capacity,
                                                  size_t offset) {
    const uint8_t poison = (uint8_t)counter_get(&seal_secrets.poison);
    while (offset < capacity - SEAL_SIZE && (uint8_t)block[offset] == poison)
        offset++;
    struct message bug = {0};
    message_add(&bug, "write after free at offset ");
    message_add_number(&bug, offset, 10);
    const size_t size = seal_size(block, capacity, seal_read(block, capacity));
    report_misuse(bug.text, block, quarantine_size_in_life(block, smaller(size, capacity)));
}

/* Checks from `offset` to the end. */
ALWAYS_INLINE void check_freed_block(const char *block, size_t capacity, size_t offset) {
    if (UNLIKELY(!poison_is_intact(block + offset, capacity - SEAL_SIZE - offset) ||
                 !seal_is_live(block, capacity, seal_read(block, capacity) ^ SEAL_FREED)))
        report_stale_write(block, capacity, offset);
}

static NOINLINE void release_small(struct cache *cache, uintptr_t content) {
    char *const block = block_in_slot(content);
    const size_t capacity = content >> NOTE_SHIFT;
    checker_allow_initialised(block, capacity);
    check_freed_block(block, capacity, 0);
    if (UNLIKELY(!cache_push(cache, block)))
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
    struct ward *const ward = &wards[cache->link.index % WARD_COUNT];
    const uintptr_t oldest =
        capacity <= LIGHT_MAX
            ? turn_ring(ward->light, LIGHT_SLOTS, &ward->light_cursor, block, capacity)
            : turn_ring(ward->heavy, HEAVY_SLOTS, &ward->heavy_cursor, block, capacity);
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
    struct ward *const ward = &wards[cache->link.index % WARD_COUNT];
    const uintptr_t oldest =
        turn_ring(ward->light, LIGHT_SLOTS, &ward->light_cursor, block, capacity);
    block = block_in_slot(oldest);
    capacity = oldest >> NOTE_SHIFT;
    if (LIKELY(capacity - 1 < SHORT_MAX && short_block_is_untouched(block, capacity, poison))) {
        if (UNLIKELY(!cache_push(cache, block)))
            block_free(block);
    } else if (oldest != 0) {
        release_small(cache, oldest);
    }
}

/* The offsets of a large block's whole pages, short of the one with the seal. */
struct fence {
    size_t start;
    size_t end;
};

static struct fence fence_of(const char *block, size_t capacity) {
    const uintptr_t address = (uintptr_t)block;
    return (struct fence){round_up(address, os_page_size()) - address,
                          round_down(address + capacity - SEAL_SIZE, os_page_size()) - address};
}

/* A block whose pages the OS will not give back is lost: its next user would fault. */
static bool release_large(uintptr_t content) {
    if (content == 0)
        return false;
    char *const block = block_in_slot(content);
    const size_t capacity = large_size(block);
    const struct fence fence =
        content >> NOTE_SHIFT != 0 ? fence_of(block, capacity) : (struct fence){0, 0};
    counter_subtract(&large_ring.bytes, capacity);
    if (fence.end != 0 && !os_set_accessible(block + fence.start, fence.end - fence.start, true))
        return true;
    checker_allow_initialised(block, capacity);
    if (fence.start != 0 && !poison_is_intact(block, fence.start))
        report_stale_write(block, capacity, 0);
    check_freed_block(block, capacity, fence.end);
    for (size_t index = 0; index < STUMP_RECORDS; index++)
        if (counter_get(&large_ring.stumps[index].block) == (uintptr_t)block)
            counter_set(&large_ring.stumps[index].block, 0);
    block_free(block);
    return true;
}

/* A mapping too large to wait here is cut down to a stump, which still knows that it is freed. The
 * rest is unmapped, so that a stale access faults. Returns the new capacity. */
static size_t cut_to_stump(char *block, size_t capacity, size_t position) {
    const size_t size = seal_size(block, capacity, seal_read(block, capacity));
    if (block_resize_large(block, UNIT, false) == NULL)
        return capacity;
    capacity = large_size(block);
    counter_set(&large_ring.stumps[position % STUMP_RECORDS].size, size);
    counter_set(&large_ring.stumps[position % STUMP_RECORDS].block, (uintptr_t)block);
    atomic_store_explicit(seal_word(block, capacity), seal_key(block) ^ SEAL_FREED,
                          memory_order_relaxed);
    return capacity;
}

size_t quarantine_size_in_life(const char *block, size_t sealed_size) {
    for (size_t index = 0; index < STUMP_RECORDS; index++)
        if (counter_get(&large_ring.stumps[index].block) == (uintptr_t)block)
            return counter_get(&large_ring.stumps[index].size);
    return sealed_size;
}

/* If the OS refuses a fence, the middle of the block goes unwatched. A checker needs no fence. */
void quarantine_large(char *block, size_t capacity) {
    const size_t position = counter_add(&large_ring.cursor, 1);
    if (capacity > LARGE_BYTES_MAX && !mode_is_on(MODE_CHECKER))
        capacity = cut_to_stump(block, capacity, position);
    const bool fenced = capacity > POISON_MAX;
    const struct fence fence = fenced ? fence_of(block, capacity) : (struct fence){0, 0};
    memset(block, (uint8_t)counter_get(&seal_secrets.poison), fence.start);
    poison_range(block + fence.end, capacity - SEAL_SIZE - fence.end);
    if (fenced)
        purge_waiting(block + fence.start, fence.end - fence.start,
                      counter_get(&large_ring.bytes) + capacity);
    if (fenced && !mode_is_on(MODE_CHECKER))
        (void)os_set_accessible(block + fence.start, fence.end - fence.start, false);
    checker_forbid(block, capacity);
    counter_add(&large_ring.bytes, capacity);
    release_large(exchange_slot(&large_ring.slots[position % LARGE_SLOTS], block, fenced));
    for (size_t age = 1; age < LARGE_SLOTS && counter_get(&large_ring.bytes) > LARGE_BYTES_MAX;
         age++)
        release_large(exchange_slot(&large_ring.slots[(position + age) % LARGE_SLOTS], NULL, 0));
}

/* Looks first, so that a ring that was never used does not become resident. */
static uintptr_t vacate_slot(ring_slot *slot) {
    return atomic_load_explicit(slot, memory_order_relaxed) == 0 ? 0 : exchange_slot(slot, NULL, 0);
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
    for (size_t index = 0; index < smaller(pool_count(&cache_pool) + 1, WARD_COUNT); index++) {
        any |= empty_small_ring(wards[index].light, LIGHT_SLOTS);
        any |= empty_small_ring(wards[index].heavy, HEAVY_SLOTS);
    }
    for (size_t index = 0; index < LARGE_SLOTS; index++)
        any |= release_large(vacate_slot(&large_ring.slots[index]));
    return any;
}

/* A stale write late in the program's life would otherwise never be looked for. */
OS_AT_EXIT(check_quarantine_at_exit) {
    if (mode_is_on(MODE_HARDEN))
        quarantine_empty();
}
