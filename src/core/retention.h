/* How much free memory to keep, and when to give the rest back. */
#ifndef SHALE_CORE_RETENTION_H
#define SHALE_CORE_RETENTION_H

#include "base/compiler.h"

/* Enforces the bound. Called whenever usage has changed by much, since an idle process gets no
 * later chance, and now and then besides. */
INTERNAL void retention_check(void);

/* Whether the heap keeps free memory that would go back if the program stayed idle. */
INTERNAL bool retention_has_surplus(void);

/* Purges all free memory outside the threads' caches, and returns its size. */
INTERNAL size_t retention_purge_all(void);

#endif
