/* The text format for heap profiles that pprof reads. The library and the shale command both write
 * it: first the sites, then the process's mappings. */
#ifndef SHALE_OBSERVE_PROFILE_FORMAT_H
#define SHALE_OBSERVE_PROFILE_FORMAT_H

#include "observe/profile_records.h"
#include "observe/reader.h"
#include "observe/writer.h"

enum profile_moment { PROFILE_NOW, PROFILE_AT_PEAK };

INTERNAL void profile_format_sites(struct writer *writer, struct reader *reader,
                                   const struct profile_records *records,
                                   enum profile_moment moment);

/* Takes the text of /proc/PID/maps in pieces, of which the first should hold a whole line. */
INTERNAL void profile_format_mappings(struct writer *writer, const char *piece, size_t length,
                                      bool is_first);

#endif
