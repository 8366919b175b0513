/* The values of the settings. api/settings.c writes them; 0 is always the default. */
#ifndef SHALE_BASE_OPTIONS_H
#define SHALE_BASE_OPTIONS_H

#include "base/counter.h"

enum option_id {
    OPTION_LIMIT,  /* Bytes; 0 for none. */
    OPTION_RETAIN, /* Bytes plus one; 0 to adapt. */
    OPTION_HUGE_PAGES,
    OPTION_BACKGROUND_PURGE,
    OPTION_STATS,
    OPTION_HARDEN,
    OPTION_MTE,
    OPTION_PROFILE, /* Whether there is a path. */
    OPTION_DISABLE,
    OPTION_GUARD,
    OPTION_INSTRUMENTED,  /* No setting: whether a mode needs to see every call. */
    OPTION_KEEP_AT_LEAST, /* From mallopt: free bytes that never go back unasked. */
    OPTION_MAP_ABOVE,     /* From mallopt: only a larger block gets its own mapping; 0 to adapt. */
    OPTION_COUNT
};

/* The options before that one are the settings. */
#define SETTING_COUNT ((size_t)OPTION_INSTRUMENTED)

enum { HUGE_PAGES_AUTO, HUGE_PAGES_ALWAYS, HUGE_PAGES_NEVER };
enum { STATS_OFF, STATS_TEXT, STATS_JSON };
enum { MTE_OFF, MTE_ASYNC, MTE_SYNC };

INTERNAL counter option_values[OPTION_COUNT];

static inline size_t option(enum option_id which) {
    return counter_get(&option_values[which]);
}

#endif
