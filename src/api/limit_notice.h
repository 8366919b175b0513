/* Counting the allocations that fail, and telling the user when SHALE_LIMIT is why. */
#ifndef SHALE_API_LIMIT_NOTICE_H
#define SHALE_API_LIMIT_NOTICE_H

#include "base/compiler.h"

/* For every request that fails. Only the first that the limit refused is announced. */
INTERNAL void limit_note_failure(size_t size);

#endif
