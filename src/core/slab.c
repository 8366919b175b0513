#include "core/slab.h"

#include "core/size_class.h"
#include "os/report.h"
#include "pages/huge.h"
#include "pages/span.h"
#include "pages/usage.h"

_Static_assert(SLAB_MAX_UNITS *UNIT <= 64 * SLAB_PAGE, "`hollow` covers a slab");

INTERNAL_DEFINITION struct pool slab_pool = {.record_size = sizeof(struct slab)};

/* The fewest units that hold four blocks and waste under 1%. Fifteen or fewer always fit exactly.
 */
static size_t units_for_class(size_t size_class) {
    static _Atomic uint8_t known[CLASS_COUNT];
    size_t units = atomic_load_explicit(&known[size_class], memory_order_relaxed);
    if (units == 0) {
        const size_t block_size = class_size(size_class);
        units = round_up(4 * block_size, UNIT) / UNIT;
        while (units * UNIT % block_size * 128 > units * UNIT)
            units++;
        atomic_store_explicit(&known[size_class], (uint8_t)units, memory_order_relaxed);
    }
    ASSERT(units <= SLAB_MAX_UNITS);
    return units;
}

static void describe_units(char *base, size_t size, size_t size_class, uint32_t entry) {
    struct leaf *const leaf = known_leaf_of(base);
    for (size_t unit = unit_of(base); unit < unit_of(base) + size / UNIT; unit++) {
        leaf->classes[unit] = (uint8_t)size_class;
        atomic_store_explicit(&leaf->entries[unit], entry, memory_order_relaxed);
    }
}

struct slab *slab_create(size_t size_class) {
    const size_t units = units_for_class(size_class);
    const uint32_t block_size = (uint32_t)class_size(size_class);
    const size_t capacity = smaller((uint32_t)(units * UNIT) / block_size, SLAB_MAX_BLOCKS);
    struct slab *const slab = pool_take(&slab_pool);
    if (slab == NULL)
        return NULL;
    ASSERT(status_state(atomic_load(&slab->status)) == SLAB_DEAD);
    slab->base = span_allocate(units * UNIT, UNIT, false);
    if (slab->base == NULL) {
        pool_give(&slab_pool, &slab->link);
        return NULL;
    }
    slab->reciprocal = (((uint64_t)1 << 48) - 1) / block_size + 1;
    slab->block_size = block_size;
    slab->capacity = (uint16_t)capacity;
    slab->units = (uint8_t)units;
    slab->size_class = (uint8_t)size_class;
    atomic_store_explicit(&slab->hollow, 0, memory_order_relaxed);
    for (size_t word = 0; word * 64 < capacity; word++)
        atomic_store_explicit(&slab->free[word], bits_in_word(0, capacity, word),
                              memory_order_relaxed);
    describe_units(slab->base, units * UNIT, size_class, make_entry(ENTRY_SLAB, slab->link.index));
    counter_add(&heap_usage.slabs, units * UNIT);
    /* Relaxed: nobody acts on a held slab, and letting it go releases all of the above. */
    atomic_store_explicit(&slab->status,
                          capacity * STATUS_ONE_FREE | units << 16 | size_class << 8 | SLAB_HELD,
                          memory_order_relaxed);
    return slab;
}

void slab_release_units(char *base, size_t size) {
    describe_units(base, size, 0, make_freed_entry(class_size(class_of_address(base))));
    units_unmark(units_at(base, size), UNIT_HOLLOW);
    counter_subtract(&heap_usage.slabs, size);
    span_free(base, size);
}

struct slab *slab_of_block(const void *block, size_t size_class) {
    const uint32_t entry = entry_of(block);
    if (LIKELY(entry_kind(entry) == ENTRY_SLAB)) {
        struct slab *const slab = pool_at(&slab_pool, entry_value(entry));
        if (LIKELY(slab->size_class == size_class))
            return slab;
    }
    report_misuse("double free", block, class_size(size_class));
}

void slab_prefetch(void *const *blocks, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const uint32_t entry = entry_of(blocks[index]);
        if (entry_kind(entry) == ENTRY_SLAB) {
            const char *const slab = pool_at(&slab_pool, entry_value(entry));
            for (size_t offset = 0; offset < sizeof(struct slab); offset += CACHE_LINE)
                PREFETCH(slab + offset);
        }
    }
}

/* An offset in a slab times the reciprocal has the block's index from bit 48, and something in
 * these bits unless the offset is the start of that block. */
#define PRODUCT_REMAINDER ((uint64_t)0xffff << 32)

static size_t block_index(size_t offset, uint64_t reciprocal) {
    return offset * reciprocal >> 48;
}

bool slab_has_block_at(const struct slab *slab, const void *address) {
    const size_t offset = (uintptr_t)address - (uintptr_t)slab->base;
    const size_t index = block_index(offset, slab->reciprocal);
    return index < slab->capacity && index * slab->block_size == offset;
}

bool slab_block_is_free(struct slab *slab, const void *block) {
    const size_t index = block_index((uintptr_t)block - (uintptr_t)slab->base, slab->reciprocal);
    return atomic_load_explicit(&slab->free[index / 64], memory_order_relaxed) >> index % 64 & 1;
}

/* The lowest `count` bits of a word that has more. Any four blocks from a multiple of four cover
 * whole cache lines, so unless each block does, the cut is moved down to one. */
static uint64_t lowest_blocks(uint64_t bits, size_t count, size_t block_size, bool must_take) {
    const unsigned first = lowest_bit(bits);
    uint64_t rest = bits;
    if (trailing_ones(bits >> first) >= count)
        rest &= ~bit_run(first, count);
    else
        for (size_t taken = 0; taken < count; taken++)
            rest &= rest - 1;
    const uint64_t whole_lines = bits & (((uint64_t)1 << (lowest_bit(rest) & ~3U)) - 1);
    if (block_size % CACHE_LINE == 0 || (whole_lines == 0 && must_take))
        return bits ^ rest;
    return whole_lines;
}

static void note_pages_in_use(struct slab *slab, const char *lowest, const char *highest) {
    const uint64_t hollow = atomic_load_explicit(&slab->hollow, memory_order_relaxed);
    if (LIKELY(hollow == 0))
        return;
    const size_t first = (size_t)(lowest - slab->base) / SLAB_PAGE;
    const size_t last = ((size_t)(highest - slab->base) + slab->block_size - 1) / SLAB_PAGE;
    const uint64_t used = hollow & bit_run(first, last + 1 - first);
    if (used != 0) {
        atomic_fetch_and_explicit(&slab->hollow, ~used, memory_order_relaxed);
        counter_add(&heap_usage.regrown, count_bits(used) * SLAB_PAGE);
        if (used == hollow)
            units_unmark(units_at(slab->base, slab->units * UNIT), UNIT_HOLLOW);
    }
}

size_t slab_take_blocks(struct slab *slab, void **end, size_t wanted, bool must_take) {
    const size_t block_size = slab->block_size;
    const size_t words = (slab->capacity + 63U) / 64;
    void **next = end;
    bool enough = false;
    for (size_t word = 0; word < words && !enough; word++) {
        const size_t lacking = wanted - (size_t)(end - next);
        /* A purger may take bits too, so they are ours only if the swap succeeds. */
        uint64_t seen = atomic_load_explicit(&slab->free[word], memory_order_relaxed);
        uint64_t bits;
        do {
            const size_t count = seen == 0 ? 0 : count_bits(seen);
            enough = count >= lacking;
            bits = count > lacking
                       ? lowest_blocks(seen, lacking, block_size, must_take && next == end)
                       : seen;
        } while (bits != 0 && !atomic_compare_exchange_weak_explicit(
                                  &slab->free[word], &seen, seen ^ bits, memory_order_acquire,
                                  memory_order_relaxed));
        char *const first = slab->base + word * 64 * block_size;
        for (; bits != 0; bits &= bits - 1)
            *--next = first + lowest_bit(bits) * block_size;
    }
    if (next != end)
        note_pages_in_use(slab, end[-1], *next);
    return (size_t)(end - next);
}

static void set_free_bits(struct slab *slab, size_t word, uint64_t bits) {
    /* Adding sets clear bits as well as OR does, and x86 can return the old word without a loop. */
    const uint64_t twice =
        atomic_fetch_add_explicit(&slab->free[word], bits, memory_order_release) & bits;
    if (UNLIKELY(twice != 0))
        report_misuse("double free",
                      slab->base + (word * 64 + lowest_bit(twice)) * slab->block_size,
                      slab->block_size);
}

/* One of these blocks of one word is not a block, or is there twice. */
static NOINLINE _Noreturn void report_bad_batch(const struct slab *slab, void *const *blocks,
                                                size_t count) {
    const void *repeated = blocks[0];
    for (size_t index = 0; index < count; index++) {
        if (!slab_has_block_at(slab, blocks[index]))
            report_misuse("free of an interior pointer", blocks[index], slab->block_size);
        for (size_t earlier = 0; earlier < index; earlier++)
            if (blocks[earlier] == blocks[index])
                repeated = blocks[index];
    }
    report_misuse("double free", repeated, slab->block_size);
}

size_t slab_return_blocks(struct slab *slab, void *const *blocks, size_t count) {
    const uintptr_t base = (uintptr_t)slab->base;
    const size_t block_size = slab->block_size;
    const size_t extent = slab->capacity * block_size;
    const uint64_t reciprocal = slab->reciprocal;
    size_t done = 0;
    for (size_t offset; done < count && (offset = (uintptr_t)blocks[done] - base) < extent;) {
        const size_t word = block_index(offset, reciprocal) / 64;
        const size_t word_offset = word * 64 * block_size;
        const size_t word_extent = smaller(64 * block_size, extent - word_offset);
        const size_t first = done;
        uint64_t bits = 0;
        uint64_t products = 0;
        offset -= word_offset;
        do {
            products |= offset * reciprocal;
            bits |= (uint64_t)1 << block_index(offset, reciprocal);
            done++;
        } while (done < count &&
                 (offset = (uintptr_t)blocks[done] - (base + word_offset)) < word_extent);
        if (UNLIKELY((products & PRODUCT_REMAINDER) != 0 ||
                     (done - first > 1 && count_bits(bits) != done - first)))
            report_bad_batch(slab, blocks + first, done - first);
        set_free_bits(slab, word, bits);
    }
    if (UNLIKELY(done == 0))
        report_bad_batch(slab, blocks, 1);
    return done;
}

static bool blocks_are_among(const uint64_t *bitmap, size_t first, size_t end) {
    for (size_t word = first / 64; first < end && word * 64 < end; word++)
        if (bits_in_word(first, end, word) & ~bitmap[word])
            return false;
    return true;
}

/* The OS pages that lie within the slab, overlap only blocks in the bitmap, and are not hollow. */
static uint64_t purgeable_pages(struct slab *slab, const uint64_t *bitmap) {
    const size_t page = os_page_size();
    const uint64_t hollow = atomic_load_explicit(&slab->hollow, memory_order_relaxed);
    uint64_t pages = 0;
    for (size_t offset = round_up((uintptr_t)slab->base, page) - (uintptr_t)slab->base;
         offset + page <= slab->units * UNIT; offset += page) {
        const uint64_t these = bit_run(offset / SLAB_PAGE, page / SLAB_PAGE);
        if ((these & ~hollow) == 0)
            continue;
        const size_t end = (uint32_t)(offset + page - 1) / slab->block_size + 1;
        if (blocks_are_among(bitmap, (uint32_t)offset / slab->block_size,
                             smaller(end, slab->capacity)))
            pages |= these;
    }
    return pages;
}

size_t slab_purge_pages(struct slab *slab) {
    const size_t words = (slab->capacity + 63U) / 64;
    uint64_t taken[SLAB_WORDS] = {0};
    for (size_t word = 0; word < words; word++)
        taken[word] = atomic_load_explicit(&slab->free[word], memory_order_relaxed);
    if (purgeable_pages(slab, taken) == 0)
        return 0;
    for (size_t word = 0; word < words; word++)
        taken[word] = atomic_exchange_explicit(&slab->free[word], 0, memory_order_acquire);
    const uint64_t pages = purgeable_pages(slab, taken);
    for (uint64_t left = pages; left != 0;) {
        const struct run run = take_lowest_run(&left);
        os_discard(slab->base + run.first * SLAB_PAGE, run.count * SLAB_PAGE);
    }
    atomic_fetch_or_explicit(&slab->hollow, pages, memory_order_relaxed);
    units_mark(units_at(slab->base, slab->units * UNIT), UNIT_HOLLOW);
    huge_note_purge(units_at(slab->base, slab->units * UNIT));
    for (size_t word = 0; word < words; word++)
        if (taken[word] != 0)
            set_free_bits(slab, word, taken[word]);
    return count_bits(pages) * SLAB_PAGE;
}
