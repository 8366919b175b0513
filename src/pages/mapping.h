/* The table of blocks that have an OS mapping to themselves. */
#ifndef SHALE_PAGES_MAPPING_H
#define SHALE_PAGES_MAPPING_H

#include "os/memory.h"
#include "pages/colour.h"

/* A record is live, or held by one thread, or unused. Only its holder uses the plain members. */
struct mapping {
    struct link link;
    _Atomic uintptr_t key;
    _Atomic size_t size; /* Usable. */
    _Atomic uint32_t note;
    enum os_map_use use;
    /* If glibc would have mapped the block too, so that advice must end with it: how much. */
    size_t isolated;
};

INTERNAL struct pool mapping_pool;

/* Memory from os_map. */
struct extent {
    uintptr_t start;
    size_t size;
};

/* For the holder of a record. */
INTERNAL void *mapping_block(struct mapping *mapping);
INTERNAL struct extent mapping_extent(struct mapping *mapping);

/* Gives a held record that names the block, whose mapping has this size. The spare one, from
 * mapping_pool, is used or given back, so this cannot fail. */
INTERNAL struct mapping *mapping_enter(const void *block, size_t size, struct mapping *spare);

/* Makes a held record live. The block may have another colour, and its mapping another size. */
INTERNAL void mapping_publish(struct mapping *mapping, const void *block, size_t size);

/* Holds the record of a live block. NULL if there is none, or another thread was first. */
INTERNAL struct mapping *mapping_withdraw(const void *block);

/* Lets go of the record of a mapping that has gone. */
INTERNAL void mapping_retire(struct mapping *mapping);

/* The usable size of the live block that starts at the address, or 0. Safe for any address. */
INTERNAL size_t mapping_size(const void *address);

/* The size of the live block that contains the address, or 0. Visits every mapping. */
INTERNAL size_t mapping_size_around(const void *address);

/* The size of a block that started at the address and was freed lately, or 0. For reports. */
INTERNAL size_t mapping_freed_size(const void *address);

/* A word that is zero for a new block and after a resize, or NULL if the address is no block. */
INTERNAL _Atomic uint32_t *mapping_note(const void *address);

/* The mapping that record `number`, from 0, had a moment ago: empty if it was unused. False if
 * there are not so many records. */
INTERNAL bool mapping_by_number(size_t number, struct extent *extent);

#endif
