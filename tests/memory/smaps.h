/* This process's mappings, with the kernel's flags for each. */
#ifndef MEMORY_SMAPS_H
#define MEMORY_SMAPS_H

#include "child_process.h"

struct mapping {
    uintptr_t start;
    uintptr_t end;
    bool anonymous;
    const char *flags;
};

/* The text for next_mapping, valid until the next call. */
static inline char *read_mappings(void) {
    static char text[MIB];
    read_text(open("/proc/self/smaps", O_RDONLY), text, sizeof text);
    REQUIRE(strlen(text) < sizeof text - 1);
    return text;
}

/* An entry starts with its range and ends with its flags. */
static inline bool next_mapping(char **rest, struct mapping *mapping) {
    char *const heading = strsep(rest, "\n");
    if (*rest == NULL)
        return false;
    char *end;
    mapping->start = strtoul(heading, &end, 16);
    mapping->end = strtoul(end + 1, NULL, 16);
    mapping->anonymous = strchr(heading, '/') == NULL;
    *rest = strstr(*rest, "VmFlags:");
    REQUIRE(*rest != NULL);
    mapping->flags = strsep(rest, "\n");
    return true;
}

/* A flag is two letters after a blank. */
static inline bool has_flag(const struct mapping *mapping, const char *flag) {
    return strstr(mapping->flags, flag) != NULL;
}

static inline bool is_mapped_with_flag(const void *address, const char *flag) {
    struct mapping mapping;
    for (char *rest = read_mappings(); next_mapping(&rest, &mapping);) {
        if (mapping.start <= (uintptr_t)address && (uintptr_t)address < mapping.end)
            return has_flag(&mapping, flag);
    }
    return false;
}

#endif
