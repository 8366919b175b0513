/* The quarantine of large blocks, which all threads share. See modes/quarantine.h. */
#ifndef SHALE_MODES_QUARANTINE_LARGE_H
#define SHALE_MODES_QUARANTINE_LARGE_H

#include "base/compiler.h"

/* Takes a block whose seal says that it is freed. */
INTERNAL void quarantine_large(char *block, size_t capacity);

/* The size to report for a freed block, whose seal gives `sealed_size`. */
INTERNAL size_t quarantine_size_in_life(const char *block, size_t sealed_size);

/* For the child of a fork. */
INTERNAL void quarantine_recount_fences(void);

/* Returns whether any block went. One stays only if the OS still refuses to lift its fence. */
INTERNAL bool quarantine_empty_large(void);

#endif
