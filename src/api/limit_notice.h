/* Telling the user that SHALE_LIMIT is why an allocation failed. */
#ifndef SHALE_API_LIMIT_NOTICE_H
#define SHALE_API_LIMIT_NOTICE_H

#include "base/compiler.h"

/* For every request that fails. Only the first that the limit refused is announced. */
INTERNAL void limit_note_failure(size_t size);

#endif
