#include "observe/statistics.h"

#include "observe/anchor.h"
#include "observe/exit_report.h"
#include "observe/report.h"

void statistics_gather(shale_statistics *statistics) {
    struct reader reader = {.read = read_own_memory};
    survey_heap(&reader, &own_anchor.heap, statistics);
}

static void deliver_to_kept_error(void *unused, const char *text, size_t length) {
    (void)unused;
    os_write_kept_error(text, length);
}

NOINLINE void statistics_print(bool as_json) {
    EXIT_STORAGE struct heap_report report;
    EXIT_STORAGE struct writer writer;
    os_program_name(report.program);
    report.process = os_process_id();
    anchor_read_settings(&(struct reader){.read = read_own_memory}, &own_anchor, report.settings);
    report.resident = os_resident_memory();
    writer.deliver = deliver_to_kept_error;
    writer.destination = NULL;
    writer.length = writer.column = 0;
    statistics_gather(&report.statistics);
    write_report(&writer, &report, as_json);
    writer_flush(&writer);
}
