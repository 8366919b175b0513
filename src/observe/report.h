/* The statistics as a report for people, and as JSON. Both are plain ASCII. The library and the
 * shale command both write it. */
#ifndef SHALE_OBSERVE_REPORT_H
#define SHALE_OBSERVE_REPORT_H

#include "shale.h"

#include "base/options.h"
#include "observe/exit_report.h"
#include "observe/resident.h"
#include "observe/writer.h"

struct heap_report {
    char program[OS_PROGRAM_NAME_SIZE]; /* Any bytes. */
    uint64_t process;
    size_t settings[SETTING_COUNT]; /* As in base/options.h. */
    struct resident resident;
    shale_statistics statistics;
};

INTERNAL void write_report(struct writer *writer, const struct heap_report *report, bool as_json);

/* Such as "12.3 MiB", after `before`, with the number ending at column `end` if there is room. */
INTERNAL void write_size(struct writer *writer, const char *before, size_t bytes, size_t end);

/* A setting as one could give it: whole, as in SHALE_LIMIT=512M, or in its parts, with bytes as a
 * plain number. */
INTERNAL void write_setting(struct writer *writer, enum option_id which, size_t value);
INTERNAL void write_setting_name(struct writer *writer, enum option_id which);
INTERNAL void write_setting_value(struct writer *writer, enum option_id which, size_t value);

#endif
