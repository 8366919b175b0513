/* Tells from a program's file whether the loader will preload a library into it. */
#ifndef SHALE_CLI_INSPECT_H
#define SHALE_CLI_INSPECT_H

/* Looks the command up as execvp does, and follows scripts to their interpreters. Says nothing
 * about a file that it cannot find or read. */
void warn_if_preload_is_ignored(const char *command);

#endif
