/* Finds Shale's heap in another process. */
#ifndef SHALE_CLI_FIND_HEAP_H
#define SHALE_CLI_FIND_HEAP_H

#include "observe/profile_records.h"
#include "observe/resident.h"
#include "process.h"

#include <shale.h>

struct found_heap {
    shale_statistics statistics;
    size_t limit;
    char program[64];
    struct resident resident;
    const struct profile_records *profile; /* An address in the process; null if not profiled. */
    size_t others_in_use;                  /* Plug-ins may each embed a heap of their own. */
};

/* Attaches to the process, and surveys the largest of its heaps. False if the process has ended.
 * Exits with the reason if it has no heap that can be read. */
bool find_heap(struct process *process, struct found_heap *heap);

/* Warns if the heap is idle, or is not the only one. */
void warn_of_other_heaps(const struct process *process, const struct found_heap *heap);

#endif
