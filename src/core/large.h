/* Large blocks, which are all that are not small: in a slab, a span, or a mapping of their own.
 * Sizes are at most ADDRESS_LIMIT. Nothing here goes through a cache. */
#ifndef SHALE_CORE_LARGE_H
#define SHALE_CORE_LARGE_H

#include "pages/usage.h"

enum allocate_flags {
    ALLOCATE_ZEROED = 1,
    ALLOCATE_GROWING = 2 /* It replaces a block that realloc could not grow in place. */
};

/* The least size that such a request gets, unless it gets a mapping. */
INTERNAL size_t large_fitted_size(size_t size, size_t alignment, unsigned flags);

/* NULL if memory is refused. */
INTERNAL void *large_allocate(struct visit *visit, size_t size, size_t alignment, unsigned flags);

/* The size of the live large block that starts at the address, or 0. Safe for any address. */
INTERNAL size_t large_size(const void *address);

/* Resizes without copying, though a mapping may move if `may_move` is set. NULL, with the block
 * intact, if that cannot be done. */
INTERNAL void *large_resize(struct visit *visit, void *block, size_t size, bool may_move);

/* Stops the program if the address is not a live large block. */
INTERNAL void large_free(struct visit *visit, void *block);

/* Frees a block whose entry must have this kind and state. See core/entry.h. */
INTERNAL void large_release(struct visit *visit, void *block, size_t kind, uint32_t state);

/* A word that the block's owner may use, or NULL if there is no live block of over SMALL_MAX here.
 * It starts with bit 0 clear. What is stored must be 0, or have bit 0 set and bit 31 clear, and 0
 * must be stored before the block is freed or resized. */
INTERNAL _Atomic uint32_t *large_note(const void *address);

/* Stops the program, saying why an address that is in no small block is not a large one. `call` is
 * a CALL_ name. */
INTERNAL _Noreturn void large_report_bad_pointer(const char *call, const void *address);

#endif
