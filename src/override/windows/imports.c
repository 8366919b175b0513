/* Reads and edits import tables, as laid down in the PE32+ format. */
#include "override/windows/imports.h"

#include "os/windows/api.h"

#define PE_HEADER_POSITION 0x3C  /* In the module: where its PE header is. */
#define PE_IMPORTS_POSITION 0x90 /* In that header: where the import directory is. */
#define PE_BY_ORDINAL ((uint64_t)1 << 63)
#define PE_HINT_SIZE 2 /* What comes before each imported name. */

/* One DLL in the import directory. `names` and `slots` locate parallel arrays that end in 0. */
struct pe_import {
    uint32_t names;
    uint32_t time_stamp;
    uint32_t forwarders;
    uint32_t dll_name;
    uint32_t slots;
};

static uint32_t pe_word(const char *place) {
    uint32_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

static bool pe_name_is(const char *name, const char *wanted) {
    for (; *name == *wanted; name++, wanted++) {
        if (*name == '\0')
            return true;
    }
    return false;
}

import_function *import_find(void *module, const char *name) {
    char *const base = module;
    const char *const header = base + pe_word(base + PE_HEADER_POSITION);
    const uint32_t directory = pe_word(header + PE_IMPORTS_POSITION);
    if (directory == 0)
        return NULL;
    import_function *found = NULL;
    for (const struct pe_import *dll = (void *)(base + directory); dll->dll_name != 0; dll++) {
        if (dll->names == 0)
            continue;
        const uint64_t *const names = (void *)(base + dll->names);
        for (size_t index = 0; names[index] != 0; index++) {
            if ((names[index] & PE_BY_ORDINAL) != 0 ||
                !pe_name_is(base + names[index] + PE_HINT_SIZE, name))
                continue;
            if (found != NULL)
                return NULL;
            found = (import_function *)(base + dll->slots) + index;
        }
    }
    return found;
}

bool import_replace(import_function *slot, import_function replacement) {
    windows_dword protection = 0;
    if (!VirtualProtect(slot, sizeof *slot, WINDOWS_PAGE_READWRITE, &protection))
        return false;
    /* Release: the replacement may at once need what was written before. */
    atomic_store_explicit((_Atomic(import_function) *)slot, replacement, memory_order_release);
    (void)VirtualProtect(slot, sizeof *slot, protection, &protection);
    return true;
}
