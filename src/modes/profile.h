/* The heap profiler. The front end calls these two when OPTION_PROFILE is set, with the address
 * that the program sees. They never allocate from the heap or change errno, and need no start. */
#ifndef SHALE_MODES_PROFILE_H
#define SHALE_MODES_PROFILE_H

#include "os/compiler.h"

/* After a block, never NULL, is allocated. */
INTERNAL void profile_note_allocation(void *block, size_t size);

/* Before a block is freed, resized or moved. Takes any pointer. */
INTERNAL void profile_note_free(void *block);

#endif
