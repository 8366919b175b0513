/* The statistics as a report for people, and as JSON. Both are plain ASCII. The library and the
 * shale command both write it. */
#ifndef SHALE_OBSERVE_REPORT_H
#define SHALE_OBSERVE_REPORT_H

#include "shale.h"

#include "observe/resident.h"
#include "observe/writer.h"

struct heap_report {
    const char *program; /* Any bytes. */
    uint64_t process;
    size_t limit; /* 0 for none. */
    struct resident resident;
    shale_statistics statistics;
};

INTERNAL void write_report(struct writer *writer, const struct heap_report *report, bool as_json);

/* Such as "12.3 MiB", after `before`, with the number ending at column `end` if there is room. */
INTERNAL void write_size(struct writer *writer, const char *before, size_t bytes, size_t end);

#endif
