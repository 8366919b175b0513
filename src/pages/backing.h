/* Putting memory behind units: commit, and the count against the limit. */
#ifndef SHALE_PAGES_BACKING_H
#define SHALE_PAGES_BACKING_H

#include "pages/units.h"

/* Backs held units, and perhaps some free ones that follow. False if memory is refused. */
INTERNAL bool backing_provide(struct units units);

#endif
