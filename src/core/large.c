#include "core/large.h"

#include "core/central.h"
#include "os/report.h"
#include "pages/mapping.h"
#include "pages/span.h"

/* A span need not be cleared if it is new, and it can grow in place. */
static bool goes_in_slab(size_t size, size_t alignment, unsigned flags) {
    return flags == 0 && alignment <= UNIT && size > SMALL_MAX && size <= SLAB_BLOCK_MAX;
}

size_t large_fitted_size(size_t size, size_t alignment, unsigned flags) {
    return goes_in_slab(size, alignment, flags)
               ? class_size(class_of_middling_size(round_up(size, alignment)))
               : round_up(larger(size, 1), UNIT);
}

/* A block with exactly the size of a middling class has that class, wherever it lies. */
static void *make_live(void *block, size_t size) {
    const size_t size_class = size_is_middling(size) ? class_of_middling_size(size) : 0;
    const size_t kind = class_size(size_class) == size ? size_class : ENTRY_UNITS + size / UNIT;
    atomic_store_explicit(entry_at(block), make_entry(block, kind) | ENTRY_LIVE,
                          memory_order_relaxed);
    return block;
}

/* Near a limit, an exact mapping may fit where a whole reservation does not. And where there can be
 * no more mappings, a span may fit. */
void *large_allocate(struct visit *visit, size_t size, size_t alignment, unsigned flags) {
    const size_t fitted = large_fitted_size(size, alignment, flags);
    void *block[1];
    if (goes_in_slab(size, alignment, flags) &&
        central_take(visit, class_of_middling_size(fitted), block + 1, 1) != 0)
        return make_live(block[0], fitted);
    const bool growing = (flags & ALLOCATE_GROWING) != 0;
    const enum placement placement = mapping_placement(size, alignment, growing);
    const size_t span_size = round_up(fitted, UNIT);
    const unsigned zeroed = flags & ALLOCATE_ZEROED ? SPAN_ZEROED : 0;
    void *span = NULL;
    if (placement != PLACE_IN_MAPPING)
        span = span_allocate(visit, span_size, alignment,
                             zeroed | (placement == PLACE_IN_IDLE_SPAN ? SPAN_IDLE_ONLY : 0U));
    void *const mapped = span == NULL ? mapping_allocate(size, alignment, growing) : NULL;
    if (span == NULL && mapped == NULL && placement == PLACE_IN_IDLE_SPAN)
        span = span_allocate(visit, span_size, alignment, zeroed);
    return span == NULL ? mapped : make_live(span, span_size);
}

size_t large_size(const void *address) {
    const uint32_t entry = entry_of(address);
    return entry_is_live_at(entry, address) ? entry_size(entry) : mapping_size(address);
}

void *large_resize(struct visit *visit, void *block, size_t size, bool may_move) {
    const uint32_t entry = entry_of(block);
    if (!entry_is_live_at(entry, block))
        return mapping_resize(block, size, may_move);
    const size_t old_size = entry_size(entry);
    size = round_up(larger(size, 1), UNIT);
    if (slab_at(block) != NULL || size > SPAN_MAX ||
        (size > old_size && !span_extend(visit, block, old_size, size - old_size)))
        return NULL;
    make_live(block, size);
    if (size < old_size)
        span_free(visit, (char *)block + size, old_size - size, 0);
    return block;
}

/* A swap, so that of two threads that free the block at once, one is caught. */
void large_release(struct visit *visit, void *block, size_t kind, uint32_t state) {
    const uint32_t freed = make_entry(block, kind);
    uint32_t expected = freed | state;
    if (!atomic_compare_exchange_strong_explicit(entry_at(block), &expected, freed,
                                                 memory_order_relaxed, memory_order_relaxed))
        report_misuse("double free", block, entry_size(freed));
    if (slab_at(block) != NULL)
        central_give(visit, kind, &block, 1);
    else
        span_free(visit, block, entry_size(freed), 0);
}

void large_free(struct visit *visit, void *block) {
    const uint32_t entry = entry_of(block);
    if (entry_is_live_at(entry, block))
        large_release(visit, block, entry_kind(entry), ENTRY_LIVE);
    else if (mapping_size(block) != 0)
        mapping_free(block);
    else
        large_report_bad_pointer(CALL_FREE, block);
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
    for (size_t back = 0; back < SPAN_MAX && back <= unit; back += UNIT) {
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
