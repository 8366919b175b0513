#include "api/background.h"

#include "base/options.h"
#include "core/retention.h"
#include "core/thread.h"

/* The thread clears this before it looks at the setting a last time, and shale_configure changes
 * the setting before it sets this. Both are swaps with acquire and release, so whichever comes
 * second sees what the first did, and the thread is never lost. */
static _Atomic bool background_running;

/* The thread ends once the program's own have, so it never keeps a process alive. */
static bool background_is_wanted(void) {
    return option(OPTION_BACKGROUND_PURGE) && thread_any_alive();
}

static bool background_step(void) {
    retention_check();
    if (background_is_wanted())
        return true;
    atomic_exchange(&background_running, false);
    return background_is_wanted() && !atomic_exchange(&background_running, true);
}

static void restart_background_in_child(void) {
    atomic_store(&background_running, false);
    background_follow_setting();
}

bool background_follow_setting(void) {
    static counter watching_forks;
    if (!option(OPTION_BACKGROUND_PURGE))
        return true;
    thread_enrol();
    if (counter_replace(&watching_forks, 0, 1))
        os_on_fork_child(restart_background_in_child);
    if (atomic_exchange(&background_running, true) || os_background_start(background_step))
        return true;
    atomic_store(&background_running, false);
    return false;
}
