/* Blocks that have an OS mapping to themselves, and the rule for which do. */
#ifndef SHALE_PAGES_MAPPING_H
#define SHALE_PAGES_MAPPING_H

#include "base/arithmetic.h"

enum placement {
    PLACE_IN_SPAN,
    PLACE_IN_IDLE_SPAN, /* Or, if none is idle, in a mapping. */
    PLACE_IN_MAPPING
};

/* `growing` says that realloc is moving a block to make it larger. */
INTERNAL enum placement mapping_placement(size_t size, size_t alignment, bool growing);

/* The size that a mapping for `size` bytes gets. */
INTERNAL size_t mapping_good_size(size_t size);

/* The block reads as zero. NULL if memory is refused. */
INTERNAL void *mapping_allocate(size_t size, size_t alignment, bool growing);

/* The size of the mapping that starts at the address, or 0. Safe for any address. */
INTERNAL size_t mapping_size(const void *address);

/* The size of the mapping that contains the address, or 0. Visits every mapping. */
INTERNAL size_t mapping_size_around(const void *address);

/* The size of a mapping that started at the address and was freed lately, or 0. For reports. */
INTERNAL size_t mapping_freed_size(const void *address);

/* A word that is zero for a new block and after a resize, or NULL if the address is no block. */
INTERNAL _Atomic uint32_t *mapping_note(const void *address);

/* Resizes without copying. NULL, with the block intact, if that cannot be done. */
INTERNAL void *mapping_resize(void *block, size_t size, bool may_move);

INTERNAL void mapping_free(void *block);

#endif
