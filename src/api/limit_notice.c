#include "api/limit_notice.h"

#include "base/arithmetic.h"
#include "base/options.h"
#include "observe/survey.h"
#include "os/report.h"
#include "pages/limit.h"

/* A request may need this much more than its size: a whole slab, or padding for its alignment. */
#define LIMIT_ROUNDING (2 * MIB)

static counter limit_notice_given;

/* A size that no heap could hold is the program's mistake, whatever the limit. */
NOINLINE void limit_note_failure(size_t size) {
    counter_add(&refusal_count, 1);
    if (counter_get(&limit_notice_given) || size > PTRDIFF_MAX ||
        usage_has_room(size + LIMIT_ROUNDING) || !counter_replace(&limit_notice_given, 0, 1))
        return;
    struct message message;
    message_begin(&message);
    message_add(&message, "SHALE_LIMIT refused a request for ");
    message_add_number(&message, size, 10);
    message_add(&message, " bytes: the heap holds ");
    message_add_number(&message, counter_get(&limit_promised) / KIB, 10);
    message_add(&message, " KiB");
    const size_t discount = limit_discount();
    if (discount != 0) {
        message_add(&message, ", less ");
        message_add_number(&message, discount / KIB, 10);
        message_add(&message, " KiB that are untouched");
    }
    message_add(&message, ", and the limit is ");
    message_add_number(&message, option(OPTION_LIMIT) / KIB, 10);
    message_add(&message, " KiB");
    message_print(&message);
}
