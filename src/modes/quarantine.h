/* Where the hardened mode keeps freed blocks from reuse for a while, to see whether they are
 * written. Leaving it, a block is checked and then freed to the core. */
#ifndef SHALE_MODES_QUARANTINE_H
#define SHALE_MODES_QUARANTINE_H

#include "base/compiler.h"

/* Each takes a block whose seal says that it is freed. The first is the second made quick, for a
 * capacity up to SHORT_MAX when no checker is present. */
INTERNAL void quarantine_short(char *block, size_t capacity);
INTERNAL void quarantine_small(char *block, size_t capacity);

/* Lets every block go, large ones too, whichever thread freed it. Returns whether there was any. */
INTERNAL bool quarantine_empty(void);

#endif
