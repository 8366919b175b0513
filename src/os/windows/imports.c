#include "os/windows/imports.h"

#include "os/windows/api.h"
#include "os/windows/image.h"

static bool import_name_is(const char *name, const char *wanted) {
    for (; *name == *wanted; name++, wanted++) {
        if (*name == '\0')
            return true;
    }
    return false;
}

import_function *import_find(void *module, const char *name) {
    if (module == NULL)
        return NULL;
    char *const base = module;
    import_function *found = NULL;
    for (const struct pe_import *dll = pe_imports_of(module); dll->dll_name != 0; dll++) {
        if (dll->names == 0)
            continue;
        const uint64_t *const names = (void *)(base + dll->names);
        for (size_t index = 0; names[index] != 0; index++) {
            if ((names[index] & PE_BY_ORDINAL) != 0 ||
                !import_name_is(base + names[index] + PE_HINT_SIZE, name))
                continue;
            if (found != NULL)
                return NULL;
            found = (import_function *)(base + dll->slots) + index;
        }
    }
    return found;
}

bool import_redirect(void *module, const char *name, import_function replacement,
                     import_function *original) {
    import_function *const slot = import_find(module, name);
    struct windows_region page;
    if (slot == NULL || VirtualQuery(slot, &page, sizeof page) == 0)
        return false;
    /* Some linkers put the pointers among the code, which another thread may be running. */
    windows_dword protection = (page.protection & WINDOWS_PAGE_ANY_EXECUTE) != 0
                                   ? WINDOWS_PAGE_EXECUTE_READWRITE
                                   : WINDOWS_PAGE_READWRITE;
    if (original != NULL)
        *original = *slot;
    if (!VirtualProtect(slot, sizeof *slot, protection, &protection))
        return false;
    /* An aligned store is whole, and the system call before it has published all else. */
    *(volatile import_function *)slot = replacement;
    (void)VirtualProtect(slot, sizeof *slot, protection, &protection);
    return true;
}
