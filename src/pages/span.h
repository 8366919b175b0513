/* Spans: runs of units, committed and ready for use, from reservations that all threads share. */
#ifndef SHALE_PAGES_SPAN_H
#define SHALE_PAGES_SPAN_H

#include "pages/page_map.h"

#define SPAN_MAX (64 * MIB)

/* The size is a multiple of UNIT up to SPAN_MAX, the alignment a power of two up to GRANULE. */
INTERNAL void *span_allocate(size_t size, size_t alignment, bool zeroed);

/* As span_allocate, but only from memory that is resident already. */
INTERNAL void *span_reuse(size_t size);

/* Adds the `extra` bytes that follow a span to it, if they are free. */
INTERNAL bool span_extend(void *span, size_t size, size_t extra);

/* Frees a span, or its tail. The memory stays resident until it is purged. */
INTERNAL void span_free(void *span, size_t size);

/* Whether the address lies in a reservation. Safe for any address. */
INTERNAL bool span_layer_owns(const void *address);

#endif
