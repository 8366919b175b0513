/* Finds shale.dll, which lies beside this program, and spells its path as an import's name. */
#include "cli/library.h"

#include "cli/exit_code.h"
#include "cli/message.h"
#include "override/windows/inject.h"

#include <wchar.h>
#include <windows.h>

enum { LONGEST_PATH = 32768 };

static bool spell_in_ascii(const wchar_t *path, char text[INJECTION_PATH_SIZE]) {
    for (size_t index = 0; index < INJECTION_PATH_SIZE && path[index] < 0x80; index++) {
        if ((text[index] = (char)path[index]) == '\0') {
            return true;
        }
    }
    return false;
}

const char *find_shale_library(void) {
    static const wchar_t name[] = L"shale.dll";
    static wchar_t path[LONGEST_PATH + sizeof name];
    static char library[INJECTION_PATH_SIZE];
    GetModuleFileNameW(NULL, path, LONGEST_PATH);
    wchar_t *const slash = wcsrchr(path, L'\\');
    memcpy(slash ? slash + 1 : path, name, sizeof name);

    /* A DLL that cannot be mapped would keep the program from starting. */
    const HMODULE trial = LoadLibraryExW(path, NULL, LOAD_LIBRARY_AS_IMAGE_RESOURCE);
    if (!trial) {
        fail(EXIT_OWN_FAILURE, "cannot %s shale.dll in this program's folder",
             GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES ? "find" : "load");
    }
    FreeLibrary(trial);
    if (!spell_in_ascii(path, library) &&
        !(GetShortPathNameW(path, path, LONGEST_PATH) && spell_in_ascii(path, library))) {
        fail(EXIT_OWN_FAILURE,
             "cannot use shale.dll in this program's folder: its path, or the short form of it, "
             "must be in ASCII and under %d characters",
             INJECTION_PATH_SIZE);
    }
    return library;
}
