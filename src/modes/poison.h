/* The secret byte that fills a freed block, so that a write to it can be seen later. */
#ifndef SHALE_MODES_POISON_H
#define SHALE_MODES_POISON_H

#include "modes/seal.h"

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

/* Zero if so many bytes, a multiple of 64, are all poison. */
INTERNAL uint64_t poison_changes_in_lines(const char *start, size_t size, uint64_t poison);

ALWAYS_INLINE bool poison_is_intact(const char *start, size_t size) {
    const uint64_t poison = counter_get(&seal_secrets.poison);
    uint64_t changed = load_word(start) ^ poison;
    size_t offset = size % 16;
    if (size > 128) {
        const size_t lines = round_down(size - offset, 64);
        changed |= poison_changes_in_lines(start + offset, lines, poison);
        offset += lines;
    }
    for (; offset < size; offset += 16)
        changed |= (load_word(start + offset) ^ poison) | (load_word(start + offset + 8) ^ poison);
    return changed == 0;
}

/* Stops the program, naming the first changed byte from `start`, or else `end`. `size` is what the
 * program had asked for. */
INTERNAL _Noreturn void poison_report(const char *block, size_t start, size_t end, size_t size);

#endif
