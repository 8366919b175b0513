/* The import table of a loaded module: the pointers through which it calls other DLLs. */
#ifndef SHALE_OS_WINDOWS_IMPORTS_H
#define SHALE_OS_WINDOWS_IMPORTS_H

#include "base/compiler.h"

typedef void (*import_function)(void);

/* The pointer for the function of that name, from whichever DLL. NULL unless there is exactly one,
 * and for a module that is NULL. */
INTERNAL import_function *import_find(void *module, const char *name);

/* Makes the module call `replacement` for that function, or returns false. What it called before
 * is first stored in `original`, unless that is NULL. Other threads may be making the call. */
INTERNAL bool import_redirect(void *module, const char *name, import_function replacement,
                              import_function *original);

#endif
