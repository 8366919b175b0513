/* Memory tagging: the calls of core/block.h, on tagged pointers. It lies over the hardened mode if
 * that is on too, and otherwise over the core. */
#ifndef SHALE_MODES_TAGGING_H
#define SHALE_MODES_TAGGING_H

#include "base/compiler.h"

INTERNAL void *tagging_allocate(size_t size, size_t alignment, unsigned flags);

/* `claimed` is the size that the caller gave, or ANY_SIZE. */
INTERNAL void tagging_free(char *pointer, size_t claimed);

INTERNAL void *tagging_reallocate(char *pointer, size_t size);
INTERNAL bool tagging_resize_in_place(char *pointer, size_t size);
INTERNAL size_t tagging_size_of(const char *pointer);

/* The bytes that are tagged in a block of this size. */
INTERNAL size_t tagging_good_size(size_t size);

#endif
