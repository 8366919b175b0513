/* Settings, from the environment and from shale_configure. */
#ifndef SHALE_API_SETTINGS_H
#define SHALE_API_SETTINGS_H

#include "base/options.h"

/* Reads the environment into the options. Threads may do so together, since they all store the same
 * values; only one of them should `complain` of what is wrong. */
INTERNAL void settings_read_environment(bool complain);

/* Changes an option, and says which. Returns 0, or the error that shale_configure would. */
INTERNAL int settings_change(const char *name, const char *value, enum option_id *changed);

/* The path in SHALE_PROFILE, cut to fit `size` bytes. Returns its whole length. */
INTERNAL size_t settings_profile_path(char *path, size_t size);

#endif
