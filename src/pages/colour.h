/* Arrays that all start at one offset in a page compete for one set of the processor's cache. So a
 * large block starts a few lines into its first page, at the price of one page of its size. */
#ifndef SHALE_PAGES_COLOUR_H
#define SHALE_PAGES_COLOUR_H

#include "pages/page_map.h"

/* A number below `choices` that differs between neighbours, whatever their stride. */
static inline size_t colour_choice(const void *base, size_t choices) {
    uint64_t mixed = (uintptr_t)base / PAGE * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed >> 32) * choices >> 32;
}

/* What a request needs beyond its size. One that is aligned beyond a line gets no colour. */
static inline size_t colour_room(size_t alignment) {
    return alignment <= CACHE_LINE ? PAGE : 0;
}

static inline char *colour_block(char *base, size_t alignment) {
    return colour_room(alignment) == 0
               ? base
               : base + CACHE_LINE * (1 + colour_choice(base, PAGE / CACHE_LINE - 1));
}

/* For a block in a span or a mapping: where that starts, and how much of it is not usable. */
static inline char *colour_base(const void *block) {
    return (char *)round_down((uintptr_t)block, PAGE);
}

static inline size_t colour_loss(uintptr_t block) {
    return block % PAGE == 0 ? 0 : PAGE;
}

#endif
