/* How much memory the heap has, in bytes, and the limit on it. */
#ifndef SHALE_PAGES_USAGE_H
#define SHALE_PAGES_USAGE_H

#include "base/counter.h"

struct usage {
    /* These change only with a call to the OS or a page fault. */
    _Alignas(CACHE_LINE) counter reserved; /* Address space of the span layer. */
    counter footprint; /* Resident units and own mappings: what SHALE_LIMIT bounds. */
    counter peak;      /* The highest footprint. */
    counter mapped;    /* Own mappings. */
    counter tight;     /* Not a size: see usage_note_refusal. */
    counter regrown;   /* Memory made resident since the retention policy last looked. */

    _Alignas(CACHE_LINE) counter spans; /* Units in use, slabs included. */
    _Alignas(CACHE_LINE) counter slabs;
    _Alignas(CACHE_LINE) counter small; /* Blocks out of their slabs. Lags: see core/central.c. */
};

INTERNAL struct usage heap_usage;

/* Adds to the footprint, unless that would pass the limit. */
INTERNAL bool usage_charge(size_t size);
INTERNAL void usage_refund(size_t size);

/* Notes the peak, once charged memory has really been had. */
INTERNAL void usage_note_peak(void);

/* Once the OS has refused the span layer, memory counts as tight until so many mappings have been
 * freed that the program is plainly getting by. A racing free can end that state early; the next
 * refusal restores it. */
INTERNAL void usage_note_refusal(void);
INTERNAL void usage_note_freed_mapping(void);
INTERNAL bool usage_is_tight(void);

/* Resident units that are not in use. */
INTERNAL size_t usage_retained(void);

#endif
