#include "core/large.h"

#include "core/retention.h"
#include "os/report.h"
#include "pages/mapping.h"
#include "pages/span.h"
#include "pages/usage.h"

/* From this size, a block that has to move in order to grow gets a mapping, so that it is never
 * copied again. */
#define GROWING_MAPPING_MIN (2 * MIB)

/* But a mapping cannot be retained. Once one has been freed, the program is likely to grow another
 * block as far, and up to that size spans serve it better. */
static counter largest_freed_mapping;

/* A block from this size also gets a mapping while memory is tight: the gaps between
 * such spans are too small to unmap, and too large to spare. */
#define TIGHT_MAPPING_MIN MIB

/* Clearing a reused span makes all of it resident, though the program may barely touch it. */
#define ZEROED_SPAN_MAX (32 * MIB)

size_t large_good_size(size_t size) {
    return size > SPAN_MAX ? mapping_good_size(size) : round_up(larger(size, 1), UNIT);
}

void *large_allocate(size_t size, size_t alignment, unsigned flags) {
    const bool growing = (flags & ALLOCATE_GROWING) != 0 && size >= GROWING_MAPPING_MIN &&
                         size > counter_get(&largest_freed_mapping);
    if (size > SPAN_MAX || alignment > GRANULE ||
        (size > ZEROED_SPAN_MAX && (flags & ALLOCATE_ZEROED) != 0) ||
        (size >= TIGHT_MAPPING_MIN && usage_is_tight()))
        return mapping_allocate(size, alignment, growing);
    const size_t span_size = large_good_size(size);
    void *const span = growing ? span_reuse(span_size)
                               : span_allocate(span_size, alignment, flags & ALLOCATE_ZEROED);
    /* Near a limit, an exact mapping may fit where a whole reservation does not. */
    if (span == NULL)
        return mapping_allocate(size, alignment, growing);
    set_entry(span, make_entry(ENTRY_SPAN, span_size / UNIT));
    retention_check();
    return span;
}

static size_t span_size_at(const void *address) {
    const uint32_t entry = entry_of(address);
    const bool starts = entry_kind(entry) == ENTRY_SPAN && (uintptr_t)address % UNIT == 0;
    return starts ? entry_value(entry) * UNIT : 0;
}

/* The size of the block that was freed here, or 0 if that is not known. */
static size_t freed_size_at(const void *address) {
    const uint32_t entry = entry_of(address);
    const size_t size = entry_kind(entry) == ENTRY_NONE ? entry_value(entry) * MIN_ALIGNMENT : 0;
    return size <= SMALL_MAX || (size <= SPAN_MAX && (uintptr_t)address % UNIT == 0) ? size : 0;
}

size_t large_size(const void *address) {
    const size_t size = span_size_at(address);
    return size != 0 ? size : mapping_size(address);
}

void *large_resize(void *block, size_t size, bool may_move) {
    const size_t old_size = span_size_at(block);
    if (old_size == 0)
        return mapping_resize(block, size, may_move);
    size = large_good_size(size);
    if (size == old_size)
        return block;
    if (size > SPAN_MAX || (size > old_size && !span_extend(block, old_size, size - old_size)))
        return NULL;
    set_entry(block, make_entry(ENTRY_SPAN, size / UNIT));
    if (size < old_size)
        span_free((char *)block + size, old_size - size);
    retention_check();
    return block;
}

void large_free(void *block) {
    const size_t size = span_size_at(block);
    if (size == 0) {
        const size_t mapped = mapping_size(block);
        if (mapped == 0)
            large_report_bad_pointer(CALL_FREE, block);
        if (mapped <= SPAN_MAX && mapped > counter_get(&largest_freed_mapping))
            counter_set(&largest_freed_mapping, mapped);
        usage_note_freed_mapping();
        mapping_free(block);
        return;
    }
    /* A swap, so that of two threads that free the block at once, one is caught. */
    uint32_t entry = make_entry(ENTRY_SPAN, size / UNIT);
    if (!atomic_compare_exchange_strong_explicit(&known_leaf_of(block)->entries[unit_of(block)],
                                                 &entry, make_freed_entry(size),
                                                 memory_order_relaxed, memory_order_relaxed))
        report_misuse("double free", block, size);
    span_free(block, size);
    retention_check();
}

static size_t span_size_around(const void *address) {
    const uintptr_t unit = round_down((uintptr_t)address, UNIT);
    for (size_t back = 0; back < SPAN_MAX && back <= unit; back += UNIT) {
        const size_t size = span_size_at((const void *)(unit - back));
        if (size != 0)
            return size > back ? size : 0;
    }
    return 0;
}

void large_report_bad_pointer(const char *call, const void *address) {
    const bool in_spans = span_layer_owns(address);
    const size_t around = in_spans ? span_size_around(address) : mapping_size_around(address);
    if (around != 0)
        report_call(call, " of an interior pointer", address, around);
    const size_t freed = in_spans ? freed_size_at(address) : mapping_freed_size(address);
    if (in_spans || freed != 0)
        report_freed(call, address, freed);
    report_call(call, " of a pointer that is not Shale's, or was freed already", address, 0);
}
