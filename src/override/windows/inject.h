/* Adds shale.dll to the imports of a process that has been created and has not yet run. The loader
 * then starts it before any other of the program's DLLs. Only that process's memory changes.
 *
 * shale.exe does this to the program, and shale.dll to the processes that the program starts. */
#ifndef SHALE_OVERRIDE_WINDOWS_INJECT_H
#define SHALE_OVERRIDE_WINDOWS_INJECT_H

#include "base/compiler.h"

/* Wine's loader takes no longer name. */
#define INJECTION_PATH_SIZE 240

struct injection {
    char dll[INJECTION_PATH_SIZE]; /* An absolute path, in ASCII. */
    bool explain;                  /* Whether the DLL should say if it cannot serve the program. */
};

/* Returns NULL, or else what is in the way, as words that follow the program's name. The process
 * is then as it was. */
INTERNAL const char *injection_make(void *process, const struct injection *injection);

/* In the new process: gives the executable its own import directory back. NULL if Shale came in
 * another way. */
INTERNAL const struct injection *injection_receive(void);

#endif
