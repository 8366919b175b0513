/* Tells from a program's file whether a preloaded library will be its only allocator. */
#ifndef SHALE_CLI_INSPECT_H
#define SHALE_CLI_INSPECT_H

/* Looks the command up as execvp does, and follows scripts to their interpreters. Says nothing
 * about a file that it cannot find or read. Call it before preloading, since it runs the loader. */
void warn_if_preload_is_ignored(const char *command);

#endif
