/* Finds out how much Shale allocates for a command, in all of its processes. */
#ifndef SHALE_CLI_SERVED_H
#define SHALE_CLI_SERVED_H

#include <stdint.h>

/* Makes a folder for heap profiles, and returns the setting that has a run write them there.
 * Profiles tell even of a process that redirects stderr, or ends without exit handlers. */
char *begin_counting_served(void);

/* Removes the folder, and returns an estimate of the bytes allocated: 0 only if there were none. */
uint64_t finish_counting_served(void);

#endif
