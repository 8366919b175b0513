/* Large blocks: spans, or mappings of their own. Sizes are at most ADDRESS_LIMIT. */
#ifndef SHALE_CORE_LARGE_H
#define SHALE_CORE_LARGE_H

#include "base/compiler.h"

enum allocate_flags {
    ALLOCATE_ZEROED = 1,
    ALLOCATE_GROWING = 2 /* It replaces a block that realloc could not grow in place. */
};

INTERNAL size_t large_good_size(size_t size);

/* NULL if memory is refused. */
INTERNAL void *large_allocate(size_t size, size_t alignment, unsigned flags);

/* The size of the large block that starts at the address, or 0. Safe for any address. */
INTERNAL size_t large_size(const void *address);

/* Resizes without copying, though a mapping may move if `may_move` is set. NULL, with the block
 * intact, if that cannot be done. */
INTERNAL void *large_resize(void *block, size_t size, bool may_move);

/* Stops the program if the address is not a large block. */
INTERNAL void large_free(void *block);

/* Stops the program, saying why an address in no slab is not a block. `call` is a CALL_ name. */
INTERNAL _Noreturn void large_report_bad_pointer(const char *call, const void *address);

#endif
