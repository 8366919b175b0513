/* What `shale run` needs of each platform. */
#ifndef SHALE_CLI_LAUNCH_H
#define SHALE_CLI_LAUNCH_H

/* These put a setting in the program's environment, or exit. */
void launch_setting(const char *name, const char *value);
void launch_profile(const char *path);

/* Runs the command on Shale and ends as it does. `position` is its index in main's arguments. */
_Noreturn void launch(char *const *command, int position);

#endif
