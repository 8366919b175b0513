/* How much of the whole process is in memory. The rules of os/os.h apply. */
#ifndef SHALE_OBSERVE_RESIDENT_H
#define SHALE_OBSERVE_RESIDENT_H

#include "base/compiler.h"

/* In bytes; 0 for what cannot be found out. */
struct resident {
    size_t total;
    size_t in_files; /* The part that is mapped files or shared memory. */
    size_t on_huge_pages;
};

/* Only for the one thread that writes at exit. */
INTERNAL struct resident os_resident_memory(void);

#endif
