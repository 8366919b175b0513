/* What SHALE_STATS does when the process starts and ends. */
#include "api/start.h"
#include "api/statistics.h"
#include "core/options.h"
#include "os/exit_report.h"

static void deliver_to_kept_error(void *unused, const char *text, size_t length) {
    (void)unused;
    os_write_kept_error(text, length);
}

static void finish_observing(void) {
    const size_t setting = option(OPTION_STATS);
    if (setting != STATS_OFF)
        statistics_report(setting == STATS_JSON, deliver_to_kept_error, NULL);
}

OS_CONSTRUCTOR(begin_observing) {
    heap_start();
    if (option(OPTION_STATS) != STATS_OFF)
        os_keep_error_stream();
    os_on_exit(finish_observing);
}
