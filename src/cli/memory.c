#include "memory.h"

/* No page is smaller, so a piece is either wholly readable or not at all. */
enum { PIECE_SIZE = 4096, KEPT_PIECES = 64 };

/* Real records take memory, and each is read only a few times. Made-up ones could go on for hours,
 * through address space that costs the process nothing. */
enum { READS_OF_EACH_PIECE = 16, SPARE_READS = 16384 };

static struct piece {
    uintptr_t address; /* 0 for none. */
    char bytes[PIECE_SIZE];
} pieces[KEPT_PIECES];

bool memory_read(struct memory *memory, uintptr_t address, void *to, size_t size) {
    if (memory->reads_left == 0) {
        return false;
    }
    memory->reads_left--;
    return memory->copy(memory->source, address, to, size);
}

/* Shale runs only on little-endian processors. */
static bool read_number(void *memory, const void *pointer, size_t size, uint64_t *number) {
    const uintptr_t address = (uintptr_t)pointer;
    const uintptr_t start = round_down(address, PIECE_SIZE);
    struct piece *const piece = &pieces[address / PIECE_SIZE % KEPT_PIECES];
    if (start == 0 || address % size != 0) {
        return false;
    }
    if (piece->address != start) {
        piece->address = memory_read(memory, start, piece->bytes, PIECE_SIZE) ? start : 0;
    }
    *number = 0;
    memcpy(number, piece->bytes + (address - start), size);
    return piece->address == start;
}

void memory_open(struct memory *memory, bool (*copy)(void *, uintptr_t, void *, size_t),
                 void *source, size_t held) {
    memset(pieces, 0, sizeof pieces);
    *memory = (struct memory){.copy = copy,
                              .source = source,
                              .reads_left = held / PIECE_SIZE * READS_OF_EACH_PIECE + SPARE_READS,
                              .reader = {.read = read_number, .source = memory}};
}
