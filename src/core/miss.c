#include "core/miss.h"

#include "base/options.h"
#include "core/central.h"
#include "core/depot.h"
#include "core/tick.h"
#include "os/checkers.h"
#include "os/report.h"

/* How many classes up a span may come from, which saves each class keeping its own peak. */
#define LARGER_CLASSES_TRIED 2

/* As depot_take, but 0 only if memory is refused. */
static NOINLINE size_t take_from_slabs(struct caller *caller, size_t size_class, void **blocks,
                                       size_t wanted, unsigned flags) {
    const size_t slab_size = size_classes[size_class].units * UNIT;
    size_t taken =
        central_take(caller, size_class, blocks + wanted, wanted, flags | TAKE_LISTED_ONLY);
    if (taken == 0 && depot_is_in_the_way(slab_size, true)) {
        taken = central_take(caller, size_class, blocks + wanted, wanted, flags | TAKE_IDLE_ONLY);
        if (taken == 0)
            depot_make_way(caller, slab_size, true);
    }
    if (taken == 0)
        taken = central_take(caller, size_class, blocks + wanted, wanted, flags);
    if (taken != 0 && taken < wanted)
        memmove((void *)blocks, (void *)(blocks + wanted - taken), taken * sizeof *blocks);
    return taken;
}

/* Returns one block, and leaves any others in the bin. A large one that the depot lacks is left to
 * the caller. A bin's first refill is of whole cache lines, which no other thread has a part of. */
ALWAYS_INLINE void *refill(struct cache *cache, struct caller *caller, size_t size_class) {
    void *single[1];
    const bool has_bin = cache != &empty_cache && size_class < BIN_COUNT;
    if (has_bin && (single[0] = bin_peek(&cache->bins, size_class)) != NULL) {
        bin_move_top(&cache->bins, size_class, -1);
        return single[0];
    }
    if (cache != &empty_cache)
        cache->allocates[size_class] = true;
    const bool first = has_bin && bin_capacity(&cache->bins, size_class) == 0 &&
                       class_size(size_class) < 2 * (size_t)CACHE_LINE;
    const size_t wanted = has_bin ? cache_note_miss(cache, size_class, MISS_EMPTY) : 1;
    const size_t room = has_bin ? bin_capacity(&cache->bins, size_class) : 0;
    void **const blocks = room == 0 ? single : bin_blocks(&cache->bins, size_class);
    size_t taken = first && room != 0 ? 0 : depot_take(caller, size_class, blocks, larger(room, 1));
    if (taken == 0 && size_class < SMALL_END)
        taken = take_from_slabs(caller, size_class, blocks, wanted, first ? TAKE_WHOLE_LINES : 0);
    if (taken > 1)
        bin_move_top(&cache->bins, size_class, (ptrdiff_t)taken - 1);
    return taken == 0 ? NULL : blocks[taken - 1];
}

void *miss_allocate_small(struct cache *cache, size_t size_class) {
    struct caller spare;
    struct caller *const caller = tick_begin(cache, &spare);
    void *const block = refill(cache, caller, size_class);
    tick_end(cache, caller, MISS_EMPTY);
    return block == NULL ? NULL : without_free_mark(block);
}

static void *reuse_large(struct cache *cache, struct caller *caller, size_t size_class,
                         size_t alignment, unsigned flags) {
    void *block[1] = {refill(cache, caller, size_class)};
    const size_t last = size_class < SLAB_END || (flags & ALLOCATE_ZEROED)
                            ? size_class
                            : smaller(size_class + LARGER_CLASSES_TRIED, CLASS_COUNT - 1);
    while (block[0] == NULL && size_class < last)
        depot_take(caller, ++size_class, block, 1);
    return block[0] == NULL ? NULL : large_revive(block[0], size_class, alignment, flags);
}

/* Freed blocks go back before new memory takes the heap to a new peak, unless the thread misses so
 * often that it needs them. */
static NOINLINE void *make_large(struct cache *cache, struct caller *caller, size_t size,
                                 size_t alignment, unsigned flags) {
    /* Only mallopt makes a span of such a block. Freed ones would divide the program's pool. */
    if (size > MAPPING_ALWAYS && option(OPTION_MAP_ABOVE) >= size && cache != &empty_cache) {
        cache_drain(cache);
        depot_shed(caller, counter_get(&heap_usage.footprint), &(size_t){SIZE_MAX});
    }
    const bool churning = cache != &empty_cache && ++cache->large_misses > LARGE_MISSES_PER_TICK;
    if (!churning && depot_is_in_the_way(size, false)) {
        void *const block = large_allocate(caller, size, alignment, flags, true);
        if (block != NULL)
            return block;
        for (size_t bin = SLAB_END; bin < BIN_COUNT && cache != &empty_cache; bin++)
            if (bin_capacity(&cache->bins, bin) != 0)
                cache_halve_bin(cache, bin);
        depot_make_way(caller, size, false);
    }
    return large_allocate(caller, size, alignment, flags, false);
}

void *miss_allocate_large(struct cache *cache, size_t size, size_t alignment, unsigned flags) {
    if (size >= LARGE_ARRAY) /* A program may take long over each. */
        tick_hasten(cache, BLOCKS_BETWEEN_ROUNDS);
    struct caller spare;
    struct caller *const caller = tick_begin(cache, &spare);
    const size_t size_class = large_class(size, alignment, flags);
    void *block =
        size_class != CLASS_COUNT ? reuse_large(cache, caller, size_class, alignment, flags) : NULL;
    if (block == NULL)
        block = mapped_reuse(caller, size, alignment, flags);
    if (block == NULL)
        block = make_large(cache, caller, size, alignment, flags);
    tick_end(cache, caller, MISS_EMPTY);
    return block;
}

/* While the heap is emptying, each block that is kept would pin a slab for nothing. A thread's
 * first block of a class may share a cache line with another thread's, so it is not kept either. */
ALWAYS_INLINE void keep_block(struct cache *cache, struct caller *caller, size_t size_class,
                              void *block) {
    struct bins *const bins = &cache->bins;
    if (cache == &empty_cache || UNLIKELY(housekeeping_heap_is_emptying())) {
        if (size_class < BIN_COUNT && bin_capacity(bins, size_class) != 0)
            cache_halve_bin(cache, size_class);
        depot_bypass(caller, size_class, &block, 1);
        return;
    }
    if (size_class < BIN_COUNT && bin_is_full(bins, size_class)) {
        if (UNLIKELY(cache->uses[size_class].last_miss == MISS_NONE && size_class < SMALL_END)) {
            cache->uses[size_class].last_miss = MISS_FULL;
            depot_bypass(caller, size_class, &block, 1);
            return;
        }
        const size_t count = cache_note_miss(cache, size_class, MISS_FULL);
        if (bin_capacity(bins, size_class) != 0 && bin_is_full(bins, size_class)) {
            const size_t held = bin_begin_flush(bins, size_class);
            depot_give(caller, size_class, bin_blocks(bins, size_class), count,
                       !cache->allocates[size_class]);
            bin_end_flush(bins, size_class, held, count);
        }
    }
    if (size_class < BIN_COUNT && !bin_is_full(bins, size_class))
        bin_push(bins, size_class, block);
    else
        depot_give(caller, size_class, &block, 1, !cache->allocates[size_class]);
}

static void note_leaf(struct cache *cache, struct leaf *leaf, const void *block) {
    if (cache != &empty_cache) {
        cache->near = leaf;
        cache->near_tag = (uintptr_t)block | NEAR_BITS;
    }
}

/* A program may have copied an old mark from memory that it never wrote, so the mark alone proves
 * nothing. The places are searched in the order in which blocks pass through them. */
static NOINLINE bool is_really_free(const void *block, size_t size_class) {
    for (uint32_t index = pool_count(&cache_pool); index > 0; index--)
        if (bin_holds(&((struct cache *)pool_at(&cache_pool, index))->bins, size_class, block))
            return true;
    struct slab *const slab = slab_of_block(block, size_class);
    const size_t number = slab_block_number(slab, size_class, block);
    return depot_holds(block) ||
           (number < size_classes[size_class].capacity && slab_block_is_free(slab, number));
}

void miss_free_small(struct cache *cache, size_t size_class, void *block) {
    if (UNLIKELY((uintptr_t)block % MIN_ALIGNMENT != 0))
        report_misuse("free of an interior pointer", block, class_size(size_class));
    if (LIKELY(!option(OPTION_HARDEN) && !checker_is_present())) {
        if (UNLIKELY(has_free_mark(block)) && is_really_free(block, size_class))
            report_misuse("double free", block, class_size(size_class));
        set_free_mark(block);
    }
    struct leaf *const leaf = leaf_of(block);
    ASSUME(leaf != NULL);
    note_leaf(cache, leaf, block);
    struct caller spare;
    struct caller *const caller = tick_begin(cache, &spare);
    if (LIKELY(bin_in_leaf(leaf, block) != 0))
        keep_block(cache, caller, size_class, block);
    else
        central_give(caller, size_class, &block, 1);
    tick_end(cache, caller, MISS_FULL);
}

bool miss_free_large(struct cache *cache, void *block) {
    struct leaf *const leaf = cache_leaf_of(cache, block);
    _Atomic uint32_t *const place = entry_in_leaf(leaf, block);
    const uint32_t entry = place == NULL ? 0 : atomic_load_explicit(place, memory_order_relaxed);
    const bool in_heap = entry_is_live_at(entry, block);
    struct mapping *const mapping = in_heap ? NULL : mapping_withdraw(block);
    if (!in_heap && mapping == NULL)
        return false;
    struct caller spare;
    struct caller *const caller = tick_begin(cache, &spare);
    if (!in_heap) {
        mapped_free(caller, mapping);
    } else if (entry_kind(entry) < CLASS_COUNT) {
        caller->freed += class_size(entry_kind(entry));
        note_leaf(cache, leaf, block);
        entry_set_cached(place, entry);
        keep_block(cache, caller, entry_kind(entry), block);
    } else {
        caller->freed += entry_size(entry);
        large_release(caller, block, entry_kind(entry), ENTRY_LIVE);
    }
    tick_end(cache, caller, MISS_FULL);
    return true;
}
