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
    char program[OS_PROGRAM_NAME_SIZE];
    os_program_name(program);
    struct heap_report report = {.program = program,
                                 .process = os_process_id(),
                                 .limit = option(OPTION_LIMIT),
                                 .resident = os_resident_memory()};
    struct writer writer = {.deliver = deliver_to_kept_error};
    statistics_gather(&report.statistics);
    write_report(&writer, &report, as_json);
    writer_flush(&writer);
}
