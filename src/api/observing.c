/* Statistics and profiles: the shale_ functions, and what the settings do at start-up and exit. */
#include "api/settings.h"
#include "api/start.h"
#include "base/arithmetic.h"
#include "observe/exit_report.h"
#include "observe/profile_file.h"
#include "observe/profiling.h"
#include "observe/statistics.h"
#include "os/os.h"

/* The process that has output still to write, or 0. A child of vfork shares this with its parent,
 * and runs no fork handlers, so it never finds its own id here. */
static counter observed_process;

static void observe_this_process(void) {
    counter_set(&observed_process, os_process_id());
}

static void finish_observing(void) {
    const size_t setting = option(OPTION_STATS);
    counter_set(&observed_process, 0);
    if (setting != STATS_OFF)
        statistics_print(setting == STATS_JSON);
    if (option(OPTION_PROFILE))
        profile_finish();
}

static void finish_at_sudden_exit(void) {
    if (counter_get(&observed_process) != 0 &&
        counter_replace(&observed_process, os_process_id(), 0))
        finish_observing();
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
    if (option(OPTION_STATS) != STATS_OFF || option(OPTION_PROFILE)) {
        observe_this_process();
        os_on_fork_child(observe_this_process);
        os_on_sudden_exit(finish_at_sudden_exit);
    }
    os_on_exit(finish_observing);
}

int shale_write_profile(const char *path) {
    heap_start();
    if (!option(OPTION_PROFILE))
        return OS_EPERM;
    return path == NULL ? OS_EINVAL : profile_write(path);
}

size_t shale_stats(shale_statistics *statistics, size_t size) {
    shale_statistics whole;
    const size_t known = smaller(size, sizeof whole);
    if (statistics == NULL)
        return 0;
    statistics_gather(&whole);
    memcpy(statistics, &whole, known);
    memset((char *)statistics + known, 0, size - known);
    return known;
}
