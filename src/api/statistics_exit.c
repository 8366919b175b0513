/* What SHALE_STATS and SHALE_PROFILE do when the process starts and ends. */
#include "api/settings.h"
#include "api/start.h"
#include "api/statistics.h"
#include "modes/profile_file.h"
#include "os/exit_report.h"
#include "os/os.h"
#include "os/profiling.h"

static void deliver_to_kept_error(void *unused, const char *text, size_t length) {
    (void)unused;
    os_write_kept_error(text, length);
}

static void finish_observing(void) {
    const size_t setting = option(OPTION_STATS);
    if (setting != STATS_OFF)
        statistics_report(setting == STATS_JSON, deliver_to_kept_error, NULL);
    profile_finish();
}

static NOINLINE void begin_profiling(void) {
    char path[OS_PATH_SIZE];
    profile_begin(path, settings_profile_path(path, sizeof path));
}

OS_CONSTRUCTOR(begin_observing) {
    heap_start();
    if (option(OPTION_STATS) != STATS_OFF)
        os_keep_error_stream();
    if (option(OPTION_PROFILE))
        begin_profiling();
    os_on_exit(finish_observing);
}

int shale_write_profile(const char *path) {
    heap_start();
    if (!option(OPTION_PROFILE))
        return OS_EPERM;
    return path == NULL ? OS_EINVAL : profile_write(path, PROFILE_NOW);
}
