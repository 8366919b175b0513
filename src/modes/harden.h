/* The hardened mode: the calls of core/block.h, with every block sealed and every free checked.
 * Pointers here carry no tag. */
#ifndef SHALE_MODES_HARDEN_H
#define SHALE_MODES_HARDEN_H

#include "os/compiler.h"

INTERNAL void *harden_allocate(size_t size, size_t alignment, unsigned flags);

/* `claimed` is the size that the caller gave, or ANY_SIZE. */
INTERNAL void harden_free(char *block, size_t claimed);

INTERNAL void *harden_reallocate(char *block, size_t size);
INTERNAL bool harden_resize_in_place(char *block, size_t size);

/* The size that was asked for. */
INTERNAL size_t harden_size_of(const char *block, const char *call);

#endif
