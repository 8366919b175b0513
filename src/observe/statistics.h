/* Statistics, worked out on demand from the heap's own records, so that no other path pays. */
#ifndef SHALE_OBSERVE_STATISTICS_H
#define SHALE_OBSERVE_STATISTICS_H

#include "shale.h"

#include "base/compiler.h"

INTERNAL void statistics_gather(shale_statistics *statistics);

/* Hands the report, as text or as one line of JSON, to `deliver`. */
INTERNAL void statistics_report(bool as_json,
                                void (*deliver)(void *destination, const char *text, size_t length),
                                void *destination);

#endif
