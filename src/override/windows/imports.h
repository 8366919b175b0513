/* The import table of a loaded module: the pointers through which it calls other DLLs. */
#ifndef SHALE_OVERRIDE_WINDOWS_IMPORTS_H
#define SHALE_OVERRIDE_WINDOWS_IMPORTS_H

#include "base/compiler.h"

typedef void (*import_function)(void);

/* The pointer for the function of that name, from whichever DLL. NULL unless there is exactly one.
 */
INTERNAL import_function *import_find(void *module, const char *name);

/* Other threads may be calling through the pointer. */
INTERNAL bool import_replace(import_function *slot, import_function replacement);

#endif
