/* Reads the records of a heap that may be in another process, so that the library and the shale
 * command work out their figures with the same code.
 *
 * A pointer into that heap is only ever an address to read at. Nothing that is read is trusted:
 * it may be stale, or made up by the other process. */
#ifndef SHALE_OBSERVE_READER_H
#define SHALE_OBSERVE_READER_H

#include "pages/pool.h"

struct reader {
    /* Reads an aligned number of 2, 4 or 8 bytes. False if there is nothing at that address. */
    bool (*read)(void *source, const void *address, size_t size, uint64_t *number);
    void *source;
    bool failed; /* Once this is set, everything reads as zero. */
};

static inline uint64_t reader_number(struct reader *reader, const void *address, size_t size) {
    uint64_t number = 0;
    reader->failed = reader->failed || !reader->read(reader->source, address, size, &number);
    return reader->failed ? 0 : number;
}

#define READ_FIELD(reader, field) reader_number(reader, (const void *)&(field), sizeof(field))

/* As pool_at, for an index from 1 to the pool's count. */
static inline const void *reader_record(struct reader *reader, const struct pool *pool,
                                        uint64_t index, size_t record_size) {
    const size_t position = index - 1 + POOL_FIRST_CHUNK;
    const unsigned top = highest_bit(position);
    const size_t chunk = smaller(top - POOL_FIRST_CHUNK_SHIFT, POOL_CHUNKS - 1);
    return (const void *)(READ_FIELD(reader, pool->chunks[chunk]) +
                          (position - ((size_t)1 << top)) * record_size);
}

/* Acquire, because a count or a length publishes what it counts. */
static inline bool read_own_memory(void *unused, const void *address, size_t size,
                                   uint64_t *number) {
    (void)unused;
    if (size == sizeof(uint16_t))
        *number = atomic_load_explicit((_Atomic uint16_t *)address, memory_order_acquire);
    else if (size == sizeof(uint32_t))
        *number = atomic_load_explicit((_Atomic uint32_t *)address, memory_order_acquire);
    else
        *number = atomic_load_explicit((_Atomic uint64_t *)address, memory_order_acquire);
    return true;
}

#endif
