/* What the profiler has recorded: a site for each call stack, and the totals.
 *
 * The heap at its peak is kept without visiting every site. Each new peak gets a number, and a site
 * that is about to change saves its figures first if it has not done so since that peak. Threads do
 * not agree on the moment of a peak, which may misplace the samples that are under way. */
#ifndef SHALE_OBSERVE_PROFILE_RECORDS_H
#define SHALE_OBSERVE_PROFILE_RECORDS_H

#include "base/counter.h"
#include "pages/pool.h"

#define SITE_DEPTH 64

struct shared_tally {
    counter blocks;
    counter bytes;
};

/* Sites are never recycled. Storing `depth`, with release, publishes the hash and the frames. */
struct site {
    struct link link;
    _Atomic size_t depth;
    uint64_t hash;
    counter peak_number;
    struct shared_tally live;
    struct shared_tally at_peak;
    struct shared_tally ever;
    uintptr_t frames[SITE_DEPTH];
};

/* Once it has been switched either way, a profile lacks what was allocated while it was off. */
enum profile_state { PROFILE_NEVER, PROFILE_WHOLE, PROFILE_SWITCHED_ON, PROFILE_SWITCHED_OFF };

struct profile_records {
    struct pool sites;
    _Alignas(CACHE_LINE) counter live; /* Bytes, as estimated from the samples. */
    counter peak;
    counter peak_number;
    counter lost; /* Samples that there was no memory or no room for. */
    counter state;
};

INTERNAL struct profile_records profile_records;

/* As SURVEY_LAYOUT. */
#define PROFILE_LAYOUT (sizeof(struct site) << 32 ^ sizeof(struct profile_records) << 10 ^ 2)

/* Adds to a site's live figures. The changes are in two's complement. */
INTERNAL void profile_change_site(struct site *site, size_t blocks, size_t bytes);

/* Makes this moment the peak so far. */
INTERNAL void profile_restart_peak(void);

#endif
