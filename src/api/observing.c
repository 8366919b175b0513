/* Statistics and profiles: the shale_ functions, and what the settings do at start-up and exit. */
#include "api/settings.h"
#include "api/start.h"
#include "base/arithmetic.h"
#include "observe/exit_report.h"
#include "observe/profile_file.h"
#include "observe/profile_records.h"
#include "observe/profiling.h"
#include "observe/statistics.h"
#include "os/os.h"
#include "os/thread_key.h"

/* The writer may be stuck, as on a full pipe, and another thread must still be able to leave. */
#define FINISH_WAIT_MICROSECONDS 5000000

/* The process that is to write at a sudden exit, or 0. A child of vfork shares this with its
 * parent, and runs no fork handlers, so it never finds its own id here. */
static counter observed_process;

/* The thread that swaps its process's id into `begun` writes the output. These hold ids so that a
 * child is not misled by what it inherits. They publish no memory. */
static struct {
    counter begun;
    counter ended;
    counter thread;
} finishing;

static void observe_this_process(void) {
    counter_set(&observed_process, os_process_id());
}

/* A signal handler that has interrupted the writer would wait in vain. */
static void wait_for_finisher(size_t process) {
    if (counter_get(&finishing.thread) == os_thread_key())
        return;
    const uint64_t deadline = os_microseconds() + FINISH_WAIT_MICROSECONDS;
    while (counter_get(&finishing.ended) != process && os_microseconds() < deadline)
        os_pause_briefly();
}

static void finish_observing(void) {
    const size_t setting = option(OPTION_STATS);
    if (setting == STATS_OFF && !option(OPTION_PROFILE))
        return;
    const size_t process = os_process_id();
    const size_t seen = counter_get(&finishing.begun);
    if (seen == process || !counter_replace(&finishing.begun, seen, process)) {
        wait_for_finisher(process);
        return;
    }
    counter_set(&finishing.thread, os_thread_key());
    if (setting != STATS_OFF)
        statistics_print(setting == STATS_JSON);
    if (option(OPTION_PROFILE))
        profile_finish();
    counter_set(&finishing.ended, process);
}

static void finish_at_sudden_exit(void) {
    if (counter_get(&observed_process) == os_process_id())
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
    if (counter_get(&profile_records.state) == PROFILE_NEVER)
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
