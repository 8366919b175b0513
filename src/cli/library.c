/* Finds libshale.so from where this program is, so that a build or an installation can move. */
#include "library.h"

#include "exit_code.h"
#include "message.h"
#include "preload.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool resolve_library(const char *folder, const char *step, char library[PATH_MAX]) {
    char *candidate = format_text("%s/%s/%s", folder, step, SHALE_LIBRARY_NAME);
    const bool found = realpath(candidate, library) != NULL;
    free(candidate);
    return found;
}

const char *find_shale_library(void) {
    static char library[PATH_MAX];
    const char *self = own_path();
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self, '/') - self), self);
    if (!resolve_library(folder, ".", library) &&
        !resolve_library(folder, SHALE_LIBRARY_FOLDER, library)) {
        fail(EXIT_OWN_FAILURE, "cannot find %s in %s or %s/%s", SHALE_LIBRARY_NAME, folder, folder,
             SHALE_LIBRARY_FOLDER);
    }
    return library;
}
