/* The settings' names and the values that they take. The shale command checks requests with it. */
#ifndef SHALE_API_SETTING_TABLE_H
#define SHALE_API_SETTING_TABLE_H

#include "base/options.h"

struct setting {
    const char *name;
    bool at_start_only;
    const char *expected;
    const char *words[3]; /* The spellings of the values 0, 1 and 2. */
};

INTERNAL const struct setting settings[SETTING_COUNT];

/* If the text starts with the name and then `end`, returns what follows. */
static inline const char *after_name(const char *text, const char *name, char end) {
    for (; *name != '\0'; name++, text++)
        if (*text != *name)
            return NULL;
    return *text == end ? text + 1 : NULL;
}

INTERNAL bool parse_setting(enum option_id which, const char *text, size_t *value);

/* Returns 0, or the error that shale_configure would. Sets `which` unless that is ENOENT. */
INTERNAL int parse_change(const char *name, const char *text, enum option_id *which, size_t *value);

#endif
