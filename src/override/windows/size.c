/* The record is the block's note: its slack, shifted past bit 0. */
#include "override/windows/size.h"

#include "api/allocate.h"
#include "core/large.h"
#include "modes/mode.h"

#define SLACK_LIMIT ((size_t)1 << 30)

static uint32_t read_note(_Atomic uint32_t *note) {
    const uint32_t value = note == NULL ? 0 : atomic_load_explicit(note, memory_order_relaxed);
    return value & ENTRY_NOTE ? value : 0;
}

static void write_note(_Atomic uint32_t *note, uint32_t value) {
    if (note != NULL)
        atomic_store_explicit(note, value, memory_order_relaxed);
}

static _Atomic uint32_t *note_of(const void *block) {
    return bin_of_address(block) != 0 ? NULL : large_note(block);
}

size_t msize_of(const void *block) {
    return heap_usable_size(block) - (read_note(note_of(block)) >> 1);
}

bool msize_record(void *block, size_t size) {
    _Atomic uint32_t *const note = note_of(block);
    if (note == NULL)
        return false;
    const size_t slack = heap_usable_size(block) - size;
    write_note(note, slack < SLACK_LIMIT ? (uint32_t)slack << 1 | ENTRY_NOTE : 0);
    return slack < SLACK_LIMIT;
}

void msize_settle(void *block, size_t size) {
    const size_t size_class = class_of_address(block);
    if (LIKELY(size_class != 0) && !any_mode_is_on())
        memset((char *)block + size, 0, class_size(size_class) - size);
    else if (!msize_record(block, size))
        memset((char *)block + size, 0, heap_usable_size(block) - size);
}

uint32_t msize_forget(void *block) {
    _Atomic uint32_t *const note = note_of(block);
    const uint32_t record = read_note(note);
    write_note(note, 0);
    return record;
}

void msize_restore(void *block, uint32_t record) {
    write_note(note_of(block), record);
}
