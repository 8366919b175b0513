/* The text of /proc/PID/statm and of /proc/PID/smaps_rollup. */
#ifndef SHALE_OBSERVE_LINUX_RESIDENT_TEXT_H
#define SHALE_OBSERVE_LINUX_RESIDENT_TEXT_H

#include "base/arithmetic.h"
#include "observe/resident.h"
#include "os/linux/small_file.h"

/* Its first three numbers count the pages that are mapped, resident, and resident in files. */
static inline struct resident resident_in_statm(const char *text, size_t page_size) {
    (void)linux_take_number(&text);
    const size_t pages = linux_take_number(&text);
    return (struct resident){.total = pages * page_size,
                             .in_files = linux_take_number(&text) * page_size};
}

static inline size_t huge_pages_in_rollup(const char *text) {
    static const char label[] = "\nAnonHugePages:";
    size_t matched = 0;
    for (; *text != '\0' && label[matched] != '\0'; text++)
        matched = *text == label[matched] ? matched + 1 : *text == '\n';
    return linux_take_number(&text) * KIB;
}

#endif
