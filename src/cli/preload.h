/* Putting an allocator in front of a program, and proving that it got there. */
#ifndef SHALE_CLI_PRELOAD_H
#define SHALE_CLI_PRELOAD_H

#include <stdbool.h>

/* The absolute path of this program, links resolved. */
const char *own_path(void);

/* Sets an environment variable, or exits. */
void set_variable(const char *name, const char *value);

/* Puts a library first in LD_PRELOAD and keeps what is there. Exits if its path cannot be used. */
void preload(const char *library);

/* Whether malloc comes from `library`, or from libc if that is null, in a process that preloads
 * it. That process is a copy of this program, whose main must begin by calling answer_probe. */
bool provides_malloc(const char *library);
void answer_probe(int argc, char *const *argv);

#endif
