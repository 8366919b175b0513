/* Spans: runs of units, committed and ready for use, from reservations that all threads share. */
#ifndef SHALE_PAGES_SPAN_H
#define SHALE_PAGES_SPAN_H

#include "pages/page_map.h"
#include "pages/usage.h"

#define SPAN_MAX (256 * MIB) /* Of a block, whose colour may take a unit more. */

enum span_flags {
    SPAN_SLAB = 1,
    SPAN_DENSE = 2, /* The program will touch every page. */
    SPAN_ZEROED = 4,
    SPAN_IDLE_ONLY = 8,    /* Fail rather than use memory that is not backed. */
    SPAN_PURGED_PAGES = 16 /* For span_free: a slab that may have some. */
};

/* The size is a multiple of UNIT, the alignment a power of two up to GRANULE. */
INTERNAL void *span_allocate(struct caller *caller, size_t size, size_t alignment, unsigned flags);

/* Adds the `extra` bytes that follow a span to it, if they are free. */
INTERNAL bool span_extend(struct caller *caller, void *span, size_t size, size_t extra);

/* Frees a span, or its tail. The memory stays until it is purged. */
INTERNAL void span_free(struct caller *caller, void *span, size_t size, unsigned flags);

#endif
