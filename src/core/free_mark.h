/* A small block has a mark in its second word from when it is freed until it is handed out again,
 * so that a second free is seen wherever the block has gone meanwhile. The first word would not do:
 * destructors and reference counts write to it. */
#ifndef SHALE_CORE_FREE_MARK_H
#define SHALE_CORE_FREE_MARK_H

#include "base/compiler.h"
#include "os/os.h"

/* One instruction, and a value that a program has no reason to store there. */
ALWAYS_INLINE uint64_t free_mark_of(const void *block) {
    return (uintptr_t)block * (uint64_t)INT64_C(-0x61c88647);
}

ALWAYS_INLINE bool has_free_mark(const void *block) {
    uint64_t word;
    memcpy(&word, (const char *)block + sizeof word, sizeof word);
    return word == free_mark_of(block);
}

ALWAYS_INLINE void store_second_word(void *block, uint64_t word) {
    memcpy((char *)block + sizeof word, &word, sizeof word);
}

ALWAYS_INLINE void set_free_mark(void *block) {
    store_second_word(block, free_mark_of(block));
}

ALWAYS_INLINE void *without_free_mark(void *block) {
    store_second_word(block, 0);
    return block;
}

#endif
