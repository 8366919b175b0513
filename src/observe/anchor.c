#include "observe/anchor.h"

INTERNAL_DEFINITION struct anchor own_anchor = {ANCHOR_IDENTITY, option_values, &profile_records,
                                                SURVEY_OWN_ROOTS};

/* The address of these counters is no constant. */
OS_CONSTRUCTOR(complete_anchor) {
    own_anchor.heap.os_calls = os_call_counter(0);
}
