/* The statistics of this process. */
#ifndef SHALE_OBSERVE_STATISTICS_H
#define SHALE_OBSERVE_STATISTICS_H

#include "shale.h"

#include "base/compiler.h"

INTERNAL void statistics_gather(shale_statistics *statistics);

/* Prints the report on the copy of stderr, as text or as one line of JSON. Only for the one
 * thread that writes at exit. */
INTERNAL void statistics_print(bool as_json);

#endif
