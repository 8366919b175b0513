/* Carrying out what the shale command asks of this process. See observe/mailbox.h. */
#ifndef SHALE_API_REQUESTS_H
#define SHALE_API_REQUESTS_H

#include "base/compiler.h"

/* Called once. Requests wait until then. May allocate and lock. */
INTERNAL void requests_begin(void);

#endif
