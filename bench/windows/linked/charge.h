#ifndef BENCH_WINDOWS_CHARGE_H
#define BENCH_WINDOWS_CHARGE_H

#include "../../programs/platform.h"

/* Windows charges a process for its private regions, and for its modules' static data. */
static inline bool is_charged(const MEMORY_BASIC_INFORMATION *region) {
    const bool writable = (region->Protect & (PAGE_READWRITE | PAGE_WRITECOPY)) != 0;
    return region->State != MEM_FREE &&
           (region->Type == MEM_PRIVATE || (region->Type == MEM_IMAGE && writable));
}

#endif
