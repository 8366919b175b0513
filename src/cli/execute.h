/* Finding and starting a program as the shell would. */
#ifndef SHALE_CLI_EXECUTE_H
#define SHALE_CLI_EXECUTE_H

#include <limits.h>
#include <stdbool.h>

bool is_executable_file(const char *path);

/* Searches PATH, unless the command has a slash in it. */
bool find_program(const char *command, char path[PATH_MAX]);

/* Replaces this process, or exits with 126 or 127 and the reason. */
_Noreturn void execute(char *const *command);

#endif
