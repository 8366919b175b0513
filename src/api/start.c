#include "api/start.h"

#include "api/background.h"
#include "api/settings.h"
#include "modes/front_end.h"
#include "os/guard.h"
#include "os/report.h"

INTERNAL_DEFINITION _Atomic bool heap_started;

static void warn_at_start(const char *text) {
    struct message message;
    message_begin(&message);
    message_add(&message, text);
    message_print(&message);
}

static void refuse_to_disable(void) {
    static counter complaints;
    if (counter_drain(&option_values[OPTION_DISABLE]) != 0 && counter_add(&complaints, 1) == 1)
        warn_at_start("ignoring SHALE_DISABLE: it applies only to the override on Windows");
}

/* Nobody waits for the first thread to finish: each that arrives meanwhile does the same work. */
NOINLINE void heap_start_now(void) {
    static counter arrivals;
    const bool first = counter_add(&arrivals, 1) == 1;
    settings_read_environment(first);
    counter_set(&option_values[OPTION_CPUS], os_cpu_count());
    counter_set(&option_values[OPTION_HAS_HUGE_PAGES], os_has_huge_pages());
    if (!OS_CAN_DISABLE)
        refuse_to_disable();
    modes_start();
    atomic_store_explicit(&heap_started, true, memory_order_release);
}

/* The part of start-up that may take libc's locks. */
OS_CONSTRUCTOR(heap_finish_starting) {
    heap_start();
    if (!background_follow_setting())
        warn_at_start("ignoring SHALE_BACKGROUND_PURGE: the thread could not start");
}
