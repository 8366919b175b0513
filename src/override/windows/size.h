/* The size that was asked for, which _msize and HeapSize must give, since the CRT's _recalloc and
 * _aligned_recalloc clear a block from there upwards.
 *
 * What is recorded is the slack. A large block has a note for it. Any other keeps it in its last
 * word, the trailer, unless the request fills the block. A trailer is told from the program's data
 * by 48 bits that follow from the address and a secret. */
#ifndef SHALE_OVERRIDE_WINDOWS_SIZE_H
#define SHALE_OVERRIDE_WINDOWS_SIZE_H

#define SHALE_EXACT_SIZES
#include "api/exact_size.h"

#include "core/size_class.h"

#define TRAILER_SIZE sizeof(uint64_t)

/* Set once, before the CRT can have a block of Shale's. */
INTERNAL uint64_t trailer_secret;

/* The least size that leaves either no slack or room for a trailer, in a block whose size is a
 * multiple of MIN_ALIGNMENT. */
ALWAYS_INLINE size_t size_with_trailer(size_t size) {
    return size % TRAILER_SIZE != 0 && size < SMALL_MAX ? size + TRAILER_SIZE : size;
}

/* The slack is in the top 16 bits, and changes all the others too. */
ALWAYS_INLINE uint64_t trailer_for(const void *block, uint64_t slack) {
    return ((uintptr_t)block ^ trailer_secret) >> 4 << 16 >> 16 ^
           slack * UINT64_C(0x0001000100010001);
}

/* For a block that holds nothing yet. With no slack, this wipes out an earlier block's trailer. */
ALWAYS_INLINE void *with_trailer(void *block, size_t capacity, size_t size) {
    const uint64_t trailer = size == capacity ? 0 : trailer_for(block, capacity - size);
    memcpy((char *)block + capacity - TRAILER_SIZE, &trailer, TRAILER_SIZE);
    return block;
}

INTERNAL size_t msize_of(const void *block);

#endif
