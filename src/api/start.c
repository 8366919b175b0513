#include "api/start.h"

#include "api/background.h"
#include "api/settings.h"
#include "core/report.h"
#include "os/os.h"

INTERNAL_DEFINITION _Atomic bool heap_started;

/* Nobody waits for the first thread to finish: each that arrives meanwhile does the same work. */
NOINLINE void heap_start_now(void) {
    static counter arrivals;
    const bool first = counter_add(&arrivals, 1) == 1;
    settings_read_environment(first);
    counter_set(&option_values[OPTION_CPUS], os_cpu_count());
    atomic_store_explicit(&heap_started, true, memory_order_release);
}

/* The part of start-up that may take libc's locks. */
OS_CONSTRUCTOR(heap_finish_starting) {
    heap_start();
    if (!background_follow_setting()) {
        struct message message;
        message_begin(&message);
        message_add(&message, "ignoring SHALE_BACKGROUND_PURGE: the thread could not start");
        message_print(&message);
    }
}
