/* Profiles as files, in the text format for heap profiles that pprof reads. */
#ifndef SHALE_OBSERVE_PROFILE_FILE_H
#define SHALE_OBSERVE_PROFILE_FILE_H

#include "base/compiler.h"

enum profile_moment { PROFILE_NOW, PROFILE_AT_PEAK };

/* Returns 0 or an errno value. */
INTERNAL int profile_write(const char *path, enum profile_moment moment);

/* Chooses the files for profile_finish, or says why there will be none. `length` is the path's,
 * which may have been cut. Both may allocate and lock. */
INTERNAL void profile_begin(const char *path, size_t length);
INTERNAL void profile_finish(void);

#endif
