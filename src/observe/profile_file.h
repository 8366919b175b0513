/* The files that a profiled process writes. */
#ifndef SHALE_OBSERVE_PROFILE_FILE_H
#define SHALE_OBSERVE_PROFILE_FILE_H

#include "base/compiler.h"

/* Writes the memory that is live now. Returns 0 or an errno value. */
INTERNAL int profile_write(const char *path);

/* Chooses the files, or says why there will be none. `length` is the path's, which may have been
 * cut. Both may allocate and lock. */
INTERNAL void profile_begin(const char *path, size_t length);
INTERNAL void profile_finish(void);

/* After each sample: writes the peak's file anew if the peak has outgrown it. Never allocates, and
 * never waits for another thread. */
INTERNAL void profile_keep_peak(void);

#endif
