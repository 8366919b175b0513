#include "core/large.h"

#include "core/central.h"
#include "os/report.h"
#include "pages/clear.h"
#include "pages/span.h"

static void *make_live(void *block, size_t kind) {
    atomic_store_explicit(entry_at(block), make_entry(block, kind) | ENTRY_LIVE,
                          memory_order_relaxed);
    return block;
}

size_t large_good_size(size_t size) {
    const size_t size_class = large_class(size, MIN_ALIGNMENT, 0);
    if (size_class == CLASS_COUNT)
        return round_up(size, PAGE);
    return class_size(size_class) - (size_class < SLAB_END ? 0 : PAGE);
}

static void *allocate_span(struct caller *caller, size_t size, size_t alignment, size_t size_class,
                           unsigned span_flags) {
    const bool has_class = size_class - SLAB_END < CLASS_COUNT - SLAB_END;
    const size_t whole = has_class ? class_size(size_class)
                                   : round_up(larger(size, 1) + colour_room(alignment), UNIT);
    char *const span = span_allocate(caller, whole, alignment, span_flags);
    return span == NULL ? NULL
                        : make_live(colour_block(span, alignment),
                                    has_class ? size_class : ENTRY_UNITS + whole / UNIT);
}

/* Near a limit, an exact mapping may fit where a whole reservation does not. And where there can be
 * no more mappings, a span may fit. */
void *large_allocate(struct caller *caller, size_t size, size_t alignment, unsigned flags,
                     bool idle_only) {
    const size_t size_class = large_class(size, alignment, flags);
    void *block[1] = {NULL};
    if (size_class < SLAB_END &&
        central_take(caller, size_class, block + 1, 1, idle_only ? TAKE_IDLE_ONLY : 0) != 0)
        return make_live(block[0], size_class);
    if (size_class < SLAB_END && idle_only)
        return NULL;
    const enum placement placement = mapped_placement(size, alignment);
    const unsigned zeroed = flags & ALLOCATE_ZEROED ? SPAN_ZEROED : 0;
    if (placement == PLACE_IN_SPAN || placement == PLACE_IN_IDLE_SPAN)
        block[0] =
            allocate_span(caller, size, alignment, size_class,
                          zeroed | (idle_only || placement != PLACE_IN_SPAN ? SPAN_IDLE_ONLY : 0U));
    if (block[0] != NULL || idle_only)
        return block[0];
    block[0] = mapped_allocate(caller, size, size > SLAB_BLOCK_MAX ? large_good_size(size) : size,
                               alignment, flags);
    return block[0] != NULL || placement == PLACE_IN_SPAN || placement == PLACE_ONLY_IN_MAPPING
               ? block[0]
               : allocate_span(caller, size, alignment, size_class, zeroed);
}

void *large_revive(struct leaf *leaf, void *block, size_t size_class, size_t alignment,
                   unsigned flags) {
    void *const start = alignment <= CACHE_LINE ? block : colour_base(block);
    entry_revive(entry_in_leaf(leaf, block), block, size_class, start);
    if (flags & ALLOCATE_ZEROED)
        clear_reused(start, entry_size(make_entry(start, size_class)));
    return start;
}

size_t large_size(const void *address) {
    const uint32_t entry = entry_of(address);
    return entry_is_live_at(entry, address) ? entry_size(entry) : mapping_size(address);
}

/* A span that changes size loses its class, so that it joins its neighbours when it is freed. */
void *large_resize(struct caller *caller, void *block, size_t size, bool may_move) {
    const uint32_t entry = entry_of(block);
    if (!entry_is_live_at(entry, block))
        return mapped_resize(caller, block, size, may_move);
    char *const span = colour_base(block);
    const size_t old_whole = entry_whole_size(entry);
    const size_t whole = round_up(larger(size, 1) + colour_loss((uintptr_t)block), UNIT);
    if (entry_kind(entry) < SLAB_END || size > SPAN_MAX)
        return NULL;
    if (whole == old_whole)
        return block;
    const bool is_array =
        may_move && size >= LARGE_ARRAY && mapped_placement(size, MIN_ALIGNMENT) != PLACE_IN_SPAN;
    if (whole > old_whole && (is_array || !span_extend(caller, span, old_whole, whole - old_whole)))
        return NULL;
    make_live(block, ENTRY_UNITS + whole / UNIT);
    if (whole < old_whole) {
        caller->freed += old_whole - whole;
        span_free(caller, span + whole, old_whole - whole, 0);
    }
    return block;
}

/* A swap, so that of two threads that free the block at once, one is caught. */
NOINLINE void large_release(struct caller *caller, void *block, size_t kind, uint32_t state) {
    const uint32_t freed = make_entry(block, kind);
    uint32_t expected = freed | state;
    if (!atomic_compare_exchange_strong_explicit(entry_at(block), &expected, freed,
                                                 memory_order_relaxed, memory_order_relaxed))
        report_misuse("double free", block, entry_size(freed));
    if (kind < SLAB_END)
        central_give(caller, kind, &block, 1);
    else
        span_free(caller, colour_base(block), entry_whole_size(freed), 0);
}

/* Such a block covers the whole of its second unit, so no other starts there. */
_Atomic uint32_t *large_note(const void *address) {
    const uint32_t entry = entry_of(address);
    if (!entry_is_live_at(entry, address))
        return mapping_note(address);
    return entry_size(entry) > SMALL_MAX ? entry_at((const char *)address + UNIT) : NULL;
}

static size_t live_size_around(uintptr_t address) {
    const uintptr_t unit = round_down(address, UNIT);
    for (size_t back = 0; back <= SPAN_MAX && back <= unit; back += UNIT) {
        const uint32_t entry = entry_of((const void *)(unit - back));
        const uintptr_t start = unit - back + entry % UNIT;
        if ((entry & ENTRY_LIVE) != 0 && start <= address)
            return address - start < entry_size(entry) ? entry_size(entry) : 0;
    }
    return 0;
}

/* The size of the block that was freed here, or 0 if that is not known. */
static size_t freed_size_at(const void *address) {
    const uint32_t entry = entry_of(address) & ~ENTRY_CACHED;
    const bool fits = entry_kind(entry) < SMALL_END || entry % UNIT == (uintptr_t)address % UNIT;
    return fits && (entry & (ENTRY_NOTE | ENTRY_LIVE)) == 0 ? entry_size(entry) : 0;
}

void large_report_bad_pointer(const char *call, const void *address) {
    const bool in_spans = is_in_reservation(address);
    const size_t around =
        in_spans ? live_size_around((uintptr_t)address) : mapping_size_around(address);
    if (around != 0)
        report_call(call, " of an interior pointer", address, around);
    const size_t mapped = in_spans ? 0 : mapping_freed_size(address);
    const size_t freed = mapped != 0 ? mapped : freed_size_at(address);
    if (in_spans || freed != 0)
        report_freed(call, address, freed);
    report_call(call, " of a pointer that is not Shale's, or was freed already", address, 0);
}
