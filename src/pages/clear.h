/* Clearing reused memory for calloc. */
#ifndef SHALE_PAGES_CLEAR_H
#define SHALE_PAGES_CLEAR_H

#include "base/compiler.h"

/* The range starts and ends on cache lines. Pages that are zero already are only read, so those
 * that the last owner never touched stay without memory. */
INTERNAL void clear_reused(char *start, size_t size);

#endif
