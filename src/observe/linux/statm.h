/* The text of /proc/PID/statm. */
#ifndef SHALE_OBSERVE_LINUX_STATM_H
#define SHALE_OBSERVE_LINUX_STATM_H

#include "observe/resident.h"
#include "os/linux/small_file.h"

/* Its first three numbers count the pages that are mapped, resident, and resident in files. */
static inline struct resident resident_in_statm(const char *text, size_t page_size) {
    (void)linux_take_number(&text);
    const size_t pages = linux_take_number(&text);
    return (struct resident){pages * page_size, linux_take_number(&text) * page_size};
}

#endif
