/* These words are atomic only because neighbours share them: `free` does the ordering. */
#include "pages/units.h"

size_t units_size_with(struct units units, enum unit_state state) {
    size_t size = units_size(units);
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t without =
            ~atomic_load_explicit(units_word(units.leaf, word, state), memory_order_relaxed) &
            bits_in_word(units.first, units.end, word);
        if (without != 0)
            size -= count_bits(without) * UNIT;
    }
    return size;
}

void units_mark(struct units units, enum unit_state state) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t held = bits_in_word(units.first, units.end, word);
        _Atomic uint64_t *const bits = units_word(units.leaf, word, state);
        if ((atomic_load_explicit(bits, memory_order_relaxed) & held) != held)
            atomic_fetch_or_explicit(bits, held, memory_order_relaxed);
    }
}

void units_unmark(struct units units, enum unit_state state) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++)
        atomic_fetch_and_explicit(units_word(units.leaf, word, state),
                                  ~bits_in_word(units.first, units.end, word),
                                  memory_order_relaxed);
}

void units_flag(struct units units, unsigned set, unsigned clear) {
    for (size_t unit = units_granules(units).first; unit < units.end; unit += GRANULE_UNITS) {
        struct granule *const granule = granule_at(units.leaf, unit);
        if ((granule_flags(granule) & set) != set)
            atomic_fetch_or_explicit(&granule->flags, set, memory_order_relaxed);
        if ((granule_flags(granule) & clear) != 0)
            atomic_fetch_and_explicit(&granule->flags, ~clear, memory_order_relaxed);
    }
}

unsigned units_flags(struct units units) {
    unsigned flags = 0;
    for (size_t unit = units_granules(units).first; unit < units.end; unit += GRANULE_UNITS)
        flags |= granule_flags(granule_at(units.leaf, unit));
    return flags;
}
