#include "api/limit_notice.h"

#include "base/arithmetic.h"
#include "base/options.h"
#include "os/report.h"
#include "pages/usage.h"

/* A request may need this much more than its size: a whole slab, or padding for its alignment. */
#define LIMIT_ROUNDING (2 * MIB)

INTERNAL_DEFINITION counter limit_notice_is_due;

/* A size that no heap could hold is the program's mistake, whatever the limit. */
NOINLINE void limit_note_failure(size_t size) {
    const size_t limit = option(OPTION_LIMIT);
    const size_t footprint = counter_get(&heap_usage.footprint);
    if (limit == 0 || size > PTRDIFF_MAX || size + LIMIT_ROUNDING < excess(limit, footprint) ||
        counter_drain(&limit_notice_is_due) == 0)
        return;
    struct message message;
    message_begin(&message);
    message_add(&message, "SHALE_LIMIT refused a request for ");
    message_add_number(&message, size, 10);
    message_add(&message, " bytes: the heap holds ");
    message_add_number(&message, footprint / KIB, 10);
    message_add(&message, " KiB, and the limit is ");
    message_add_number(&message, limit / KIB, 10);
    message_add(&message, " KiB");
    message_print(&message);
}
