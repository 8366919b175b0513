#include "observe/anchor.h"

#include "core/tick.h"

INTERNAL_DEFINITION struct mailbox mailbox;
INTERNAL_DEFINITION counter refusal_count;

INTERNAL_DEFINITION struct anchor own_anchor = {ANCHOR_IDENTITY,  option_values, &profile_records,
                                                SURVEY_OWN_ROOTS, &mailbox,      &requests.count};
