/* How much of the heap lies behind a block. Its size is what the program asked for; its capacity is
 * what the core gave. Pointers here carry no tag. */
#ifndef SHALE_MODES_EXTENT_H
#define SHALE_MODES_EXTENT_H

#include "core/slab.h"
#include "os/tags.h"

/* A block with more than this to spare is not kept. */
#define SPARE_MAX (4 * MIB)

/* The capacity to ask for, so that `trailer` bytes follow the size. A large block gets a whole
 * grain of its own there, which keeps its tag apart from the next block's. */
static inline size_t extent_needed(size_t size, size_t alignment, size_t trailer) {
    if (size > ADDRESS_LIMIT)
        return size;
    const bool is_small = alignment <= UNIT && size + trailer <= SMALL_MAX;
    return size + (is_small ? trailer : TAG_GRAIN);
}

/* Whether a block can take a new size as it stands, and whether realloc should leave it so. */
static inline bool extent_holds(const char *block, size_t capacity, size_t size, size_t trailer) {
    const size_t room = capacity - (class_of_address(block) != 0 ? trailer : TAG_GRAIN);
    return size <= room && room - size <= SPARE_MAX;
}

static inline bool extent_suits(const char *block, size_t capacity, size_t size, size_t trailer) {
    return extent_holds(block, capacity, size, trailer) &&
           size + trailer + MIN_ALIGNMENT > capacity / 2;
}

/* The capacity of the block that starts at the address. Stops the program if none does. */
INTERNAL size_t extent_capacity(const char *address, const char *call);

/* Whether the core knows a block to be free. It does not know of those in caches. */
INTERNAL bool extent_is_free(const char *block);

#endif
