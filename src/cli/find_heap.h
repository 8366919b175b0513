/* Finds Shale's heap in another process, or in its core file. */
#ifndef SHALE_CLI_FIND_HEAP_H
#define SHALE_CLI_FIND_HEAP_H

#include "core_file.h"
#include "observe/anchor.h"
#include "observe/report.h"
#include "process.h"

struct found_heap {
    struct heap_report report;
    struct anchor anchor; /* Its pointers are addresses in the process. */
    size_t others_in_use; /* Plug-ins may each embed a heap of their own. */
};

/* Attaches to the process, and surveys the largest of its heaps. False if the process has ended.
 * Exits with the reason if it has no heap that can be read. */
bool find_heap(struct process *process, struct found_heap *heap);

/* Likewise. */
void find_heap_in_core(struct core_file *core, struct found_heap *heap);

/* Warns if the heap is idle, or is not the only one. */
void warn_of_other_heaps(pid_t process, const struct found_heap *heap);

#endif
