#include "observe/anchor.h"

INTERNAL_DEFINITION struct anchor own_anchor = {ANCHOR_IDENTITY, option_values, &profile_records,
                                                SURVEY_OWN_ROOTS};
