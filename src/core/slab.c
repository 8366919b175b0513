#include "core/slab.h"

#include "core/free_mark.h"
#include "core/watch.h"
#include "os/report.h"
#include "pages/span.h"

#define SLAB_WORDS_MAX ((SLAB_MAX_BLOCKS + 63) / 64)

INTERNAL_DEFINITION struct pool slab_pools[SLAB_POOLS] = {{.record_size = CACHE_LINE},
                                                          {.record_size = 2 * (size_t)CACHE_LINE},
                                                          {.record_size = 3 * (size_t)CACHE_LINE}};

static struct units slab_units(const char *base, size_t size_class) {
    return units_at(base, size_classes[size_class].units * UNIT);
}

void slab_set_cacheable(const char *base, size_t size_class, bool cacheable) {
    const struct units units = slab_units(base, size_class);
    for (size_t unit = units.first; size_class < SMALL_END && unit < units.end; unit++)
        watch_set_draining(unit_address(units.leaf, unit), size_class, !cacheable);
}

static void describe_units(const char *base, size_t size_class, struct slab *slab) {
    const struct units units = slab_units(base, size_class);
    for (size_t unit = units.first; unit < units.end; unit++) {
        struct granule *const granule = granule_at(units.leaf, unit);
        atomic_store_explicit(&granule->slabs[unit % GRANULE_UNITS], slab, memory_order_relaxed);
        if (slab != NULL)
            atomic_store_explicit(&granule->entries[unit % GRANULE_UNITS],
                                  make_entry(NULL, size_class), memory_order_relaxed);
        if (size_class < SMALL_END)
            watch_reset(units.leaf, unit, slab != NULL ? size_class : 0);
    }
}

NOINLINE size_t slab_draining_class(const void *address) {
    const uint32_t entry = entry_of(address);
    const bool is_small = entry % UNIT == 0 && entry_kind(entry) - 1 < SMALL_END - 1;
    return is_small && slab_at(address) != NULL ? entry_kind(entry) : 0;
}

/* What the blocks leave over may lie before them. */
static size_t colour_of_slab(const char *span, size_t size_class) {
    const struct size_class *const shape = &size_classes[size_class];
    const size_t spare = shape->units * UNIT - (size_t)shape->capacity * shape->size;
    return shape->size < DENSE_MAX || class_is_aligned(size_class)
               ? 0
               : colour_choice(span, smaller(spare, PAGE - 1) / CACHE_LINE + 1) * CACHE_LINE;
}

struct slab *slab_create(struct caller *caller, size_t size_class, bool idle_only) {
    const size_t capacity = size_classes[size_class].capacity;
    struct slab *const slab = shard_take_spare(
        caller->shard, LIST_SPARE_SLABS + slab_pool_number(size_class), slab_pool_for(size_class));
    if (slab == NULL)
        return NULL;
    ASSERT(status_state(atomic_load(&slab->status)) == SLAB_DEAD);
    char *const span = span_allocate(caller, size_classes[size_class].units * UNIT, UNIT,
                                     SPAN_SLAB | (class_is_dense(size_class) ? SPAN_DENSE : 0U) |
                                         (idle_only ? SPAN_IDLE_ONLY : 0U));
    if (span == NULL) {
        slab_recycle(caller, slab, size_class);
        return NULL;
    }
    slab->base = span + colour_of_slab(span, size_class);
    ASSERT(purged_pages(slab_units(slab->base, size_class)) == 0);
    for (size_t word = 0; word * 64 < capacity; word++)
        atomic_store_explicit(&slab->free[word], bits_in_word(0, capacity, word),
                              memory_order_relaxed);
    describe_units(slab->base, size_class, slab);
    /* Relaxed: nobody acts on a held slab, and letting it go releases all of the above. */
    atomic_store_explicit(&slab->status, capacity * STATUS_ONE_FREE | size_class << 8 | SLAB_HELD,
                          memory_order_relaxed);
    return slab;
}

void slab_release_units(struct caller *caller, char *base, uint64_t status) {
    describe_units(base, status_class(status), NULL);
    span_free(caller, colour_base(base), size_classes[status_class(status)].units * UNIT,
              SPAN_SLAB | (status & STATUS_SWEPT ? SPAN_PURGED_PAGES : 0U));
}

struct slab *slab_of_block(const void *block, size_t size_class) {
    struct slab *const slab = slab_at(block);
    if (UNLIKELY(slab == NULL || status_class(atomic_load_explicit(
                                     &slab->status, memory_order_relaxed)) != size_class))
        report_misuse("double free", block, class_size(size_class));
    return slab;
}

/* An offset in a slab times the reciprocal has the block's number from bit 48, and something in
 * these bits unless the offset is the start of that block. */
#define PRODUCT_REMAINDER ((uint64_t)0xffffff << 24)

static size_t block_number(size_t offset, uint64_t reciprocal) {
    return offset * reciprocal >> 48;
}

size_t slab_block_number(const struct slab *slab, size_t size_class, const void *address) {
    const struct size_class *const shape = &size_classes[size_class];
    const size_t offset = (uintptr_t)address - (uintptr_t)slab->base;
    const size_t number = block_number(offset, shape->reciprocal);
    return number < shape->capacity && number * shape->size == offset ? number : shape->capacity;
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

size_t slab_take_lines(struct slab *slab, size_t size_class, void **end) {
    for (size_t word = 0; word < slab_words(size_class); word++) {
        uint64_t seen = atomic_load_explicit(&slab->free[word], memory_order_relaxed);
        const uint64_t groups =
            seen & seen >> 1 & seen >> 2 & seen >> 3 & UINT64_C(0x1111111111111111);
        if (groups == 0 || !atomic_compare_exchange_strong_explicit(
                               &slab->free[word], &seen, seen & ~bit_run(lowest_bit(groups), 4),
                               memory_order_acquire, memory_order_relaxed))
            continue;
        for (size_t index = 0; index < 4; index++)
            *--end = slab->base + (word * 64 + lowest_bit(groups) + index) * class_size(size_class);
        return 4;
    }
    return 0;
}

size_t slab_take_blocks(struct slab *slab, size_t size_class, void **end, size_t wanted,
                        bool must_take) {
    const size_t block_size = class_size(size_class);
    void **next = end;
    bool enough = false;
    for (size_t word = 0, words = slab_words(size_class); word < words && !enough; word++) {
        const size_t lacking = wanted - (size_t)(end - next);
        /* A sweep may take bits too, so they are ours only if the swap succeeds. */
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
    return (size_t)(end - next);
}

static void set_free_bits(struct slab *slab, size_t block_size, size_t word, uint64_t bits) {
    /* Adding sets clear bits as well as OR does, and x86 can return the old word without a loop. */
    const uint64_t twice =
        atomic_fetch_add_explicit(&slab->free[word], bits, memory_order_release) & bits;
    if (UNLIKELY(twice != 0))
        report_misuse("double free", slab->base + (word * 64 + lowest_bit(twice)) * block_size,
                      block_size);
}

/* One of these blocks of one word is not a block, or is there twice. */
static NOINLINE _Noreturn void report_bad_batch(const struct slab *slab, size_t size_class,
                                                void *const *blocks, size_t count) {
    const void *repeated = blocks[0];
    for (size_t index = 0; index < count; index++) {
        if (slab_block_number(slab, size_class, blocks[index]) == size_classes[size_class].capacity)
            report_misuse("free of an interior pointer", blocks[index], class_size(size_class));
        for (size_t earlier = 0; earlier < index; earlier++)
            if (blocks[earlier] == blocks[index])
                repeated = blocks[index];
    }
    report_misuse("double free", repeated, class_size(size_class));
}

size_t slab_return_blocks(struct slab *slab, size_t size_class, void *const *blocks, size_t count) {
    const uintptr_t base = (uintptr_t)slab->base;
    const size_t block_size = class_size(size_class);
    const size_t extent = size_classes[size_class].capacity * block_size;
    const uint64_t reciprocal = size_classes[size_class].reciprocal;
    size_t done = 0;
    for (size_t offset; done < count && (offset = (uintptr_t)blocks[done] - base) < extent;) {
        const size_t word = block_number(offset, reciprocal) / 64;
        const size_t word_offset = word * 64 * block_size;
        const size_t word_extent = smaller(64 * block_size, extent - word_offset);
        const size_t first = done;
        uint64_t bits = 0;
        uint64_t products = 0;
        offset -= word_offset;
        do {
            products |= offset * reciprocal;
            bits |= (uint64_t)1 << block_number(offset, reciprocal);
            done++;
        } while (done < count &&
                 (offset = (uintptr_t)blocks[done] - (base + word_offset)) < word_extent);
        if (UNLIKELY((products & PRODUCT_REMAINDER) != 0 ||
                     (done - first > 1 && count_bits(bits) != done - first)))
            report_bad_batch(slab, size_class, blocks + first, done - first);
        set_free_bits(slab, block_size, word, bits);
    }
    if (UNLIKELY(done == 0))
        report_bad_batch(slab, size_class, blocks, 1);
    return done;
}

static uint64_t pages_under(struct units slab, size_t size_class, const void *block) {
    const uintptr_t base = (uintptr_t)units_address(slab);
    const size_t page = os_page_size();
    const size_t first = excess(round_down((uintptr_t)block, page), base);
    const size_t end =
        smaller(round_up((uintptr_t)block + class_size(size_class), page) - base, units_size(slab));
    return bit_run(first / PAGE, (end - first) / PAGE);
}

/* The purge took their marks. Each is free or has just been taken, so nobody else is using it. */
static void mark_blocks_on(const struct slab *slab, size_t size_class, uint64_t pages) {
    const struct size_class *const shape = &size_classes[size_class];
    const size_t colour = (uintptr_t)slab->base % UNIT;
    while (pages != 0) {
        const struct run run = take_lowest_run(&pages);
        const size_t end =
            smaller((run.first + run.count) * PAGE - colour, (size_t)shape->capacity * shape->size);
        const size_t first = (excess(run.first * PAGE, colour) + shape->size - 1) / shape->size;
        for (size_t offset = first * shape->size; offset < end; offset += shape->size)
            set_free_mark(slab->base + offset);
    }
}

bool slab_has_purged_blocks(const struct slab *slab, size_t size_class) {
    const size_t end =
        (uintptr_t)slab->base % UNIT + size_classes[size_class].capacity * class_size(size_class);
    return (purged_pages(slab_units(slab->base, size_class)) & bit_run(0, (end - 1) / PAGE + 1)) !=
           0;
}

bool slab_unpurge_blocks(struct slab *slab, size_t size_class, void *const *blocks, size_t count) {
    const struct units units = slab_units(slab->base, size_class);
    if (purged_pages(units) == 0)
        return true;
    uint64_t pages = 0;
    for (size_t index = 0; index < count; index++)
        pages |= pages_under(units, size_class, blocks[index]);
    pages &= purged_pages(units);
    if (!unpurge_pages(units, pages))
        return false;
    if (size_class < SMALL_END)
        mark_blocks_on(slab, size_class, pages);
    return true;
}

void *slab_take_unpurged_block(struct slab *slab, size_t size_class) {
    const struct units units = slab_units(slab->base, size_class);
    const uint64_t purged = purged_pages(units);
    for (size_t number = 0; number < size_classes[size_class].capacity; number++) {
        char *const block = slab->base + number * class_size(size_class);
        const uint64_t bit = (uint64_t)1 << number % 64;
        if (slab_block_is_free(slab, number) &&
            (pages_under(units, size_class, block) & purged) == 0 &&
            (atomic_fetch_and_explicit(&slab->free[number / 64], ~bit, memory_order_acquire) &
             bit) != 0)
            return block;
    }
    return NULL;
}

static bool blocks_are_among(const uint64_t *bitmap, size_t first, size_t end) {
    for (size_t word = first / 64; first < end && word * 64 < end; word++)
        if (bits_in_word(first, end, word) & ~bitmap[word])
            return false;
    return true;
}

/* The OS pages that lie within the slab, overlap only blocks in the bitmap, and are not purged. */
static uint64_t purgeable_pages(const struct slab *slab, size_t size_class,
                                const uint64_t *bitmap) {
    const struct units units = slab_units(slab->base, size_class);
    const struct size_class *const shape = &size_classes[size_class];
    const uintptr_t base = (uintptr_t)units_address(units);
    const size_t page = os_page_size();
    const size_t colour = (uintptr_t)slab->base - base;
    const uint64_t purged = purged_pages(units);
    uint64_t pages = 0;
    for (size_t offset = round_up(base, page) - base; offset + page <= units_size(units);
         offset += page) {
        const uint64_t these = bit_run(offset / PAGE, page / PAGE);
        const size_t end = block_number(offset + page - 1 - colour, shape->reciprocal) + 1;
        if ((these & purged) == 0 &&
            blocks_are_among(bitmap, block_number(excess(offset, colour), shape->reciprocal),
                             smaller(end, shape->capacity)))
            pages |= these;
    }
    return pages;
}

/* It borrows the free blocks, so that nobody is given one whose page is about to go. */
bool slab_purge_pages(struct purge *purge, struct slab *slab, size_t size_class) {
    const struct units units = slab_units(slab->base, size_class);
    const size_t words = slab_words(size_class);
    uint64_t taken[SLAB_WORDS_MAX] = {0};
    for (size_t word = 0; word < words; word++)
        taken[word] = atomic_load_explicit(&slab->free[word], memory_order_relaxed);
    if (purgeable_pages(slab, size_class, taken) == 0)
        return false;
    for (size_t word = 0; word < words; word++)
        taken[word] = atomic_exchange_explicit(&slab->free[word], 0, memory_order_acquire);
    purge_pages(purge, units, purgeable_pages(slab, size_class, taken));
    for (size_t word = 0; word < words; word++)
        if (taken[word] != 0)
            set_free_bits(slab, class_size(size_class), word, taken[word]);
    return true;
}
