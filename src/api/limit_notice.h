/* Telling the user that SHALE_LIMIT is why an allocation failed. */
#ifndef SHALE_API_LIMIT_NOTICE_H
#define SHALE_API_LIMIT_NOTICE_H

#include "base/counter.h"

/* Set by SHALE_LIMIT_NOTICE, and cleared when the notice is given. */
INTERNAL counter limit_notice_is_due;

/* For every request that fails. */
INTERNAL void limit_note_failure(size_t size);

#endif
