#include "api/settings.h"

#include "api/parse.h"
#include "base/arithmetic.h"
#include "os/os.h"
#include "os/report.h"

/* No program runs in less, so a smaller limit is a forgotten unit. */
#define LIMIT_MIN MIB

struct setting {
    const char *name;
    bool at_start_only;
    const char *expected;
    const char *words[3]; /* The spellings of the values 0, 1 and 2. */
};

#define SWITCH                                                                                     \
    "1 or 0", {                                                                                    \
        WORDS_FOR_NO, WORDS_FOR_YES                                                                \
    }

static const struct setting settings[] = {
    [OPTION_LIMIT] = {"SHALE_LIMIT",
                      false,
                      "a size of 1M or more, such as 512M or 1.5G",
                      {WORDS_FOR_NO "|unlimited"}},
    [OPTION_RETAIN] = {"SHALE_RETAIN", false, "auto, or a size such as 64M", {"auto|default"}},
    [OPTION_HUGE_PAGES] = {"SHALE_HUGE_PAGES",
                           false,
                           "auto, always or never",
                           {"auto|default", "always|" WORDS_FOR_YES, "never|" WORDS_FOR_NO}},
    [OPTION_BACKGROUND_PURGE] = {"SHALE_BACKGROUND_PURGE", false, SWITCH},
    [OPTION_STATS] = {"SHALE_STATS",
                      false,
                      "1, 0 or json",
                      {WORDS_FOR_NO, "text|" WORDS_FOR_YES, "json"}},
    [OPTION_HARDEN] = {"SHALE_HARDEN", true, SWITCH},
    [OPTION_MTE] = {"SHALE_MTE", true, "off, async or sync", {WORDS_FOR_NO, "async", "sync"}},
    [OPTION_PROFILE] = {"SHALE_PROFILE", true, "a path", {WORDS_FOR_NO}},
    [OPTION_DISABLE] = {"SHALE_DISABLE", true, SWITCH},
};

#define SETTING_COUNT (sizeof settings / sizeof settings[0])

/* If the text starts with the name and then `end`, returns what follows. */
static const char *after_name(const char *text, const char *name, char end) {
    for (; *name != '\0'; name++, text++)
        if (*text != *name)
            return NULL;
    return *text == end ? text + 1 : NULL;
}

/* An empty value is the default, as it is when a script clears a variable. */
static bool parse_setting(enum option which, const char *text, size_t *value) {
    const char *const *const words = settings[which].words;
    for (*value = 0; *value < 3 && words[*value] != NULL; ++*value)
        if (parse_is_one_of(text, words[*value]))
            return true;
    uint64_t size = 0;
    if (parse_is_one_of(text, ""))
        *value = 0;
    else if (which == OPTION_PROFILE)
        *value = 1;
    else if (which == OPTION_LIMIT && parse_size(text, &size) && (size == 0 || size >= LIMIT_MIN))
        *value = size;
    else if (which == OPTION_RETAIN &&
             (parse_size(text, &size) || parse_is_one_of(text, WORDS_FOR_NO)))
        *value = size + 1;
    else
        return false;
    return true;
}

static void complain_of(const char *entry, const struct setting *setting) {
    struct message message;
    message_begin(&message);
    message_add(&message, "ignoring ");
    message_add(&message, entry);
    message.length = smaller(message.length, 120);
    message_add(&message, setting != NULL ? ": expected " : ": no such setting; there are");
    if (setting != NULL)
        message_add(&message, setting->expected);
    for (size_t which = 0; setting == NULL && which < SETTING_COUNT; which++) {
        message_add(&message, " ");
        message_add(&message, settings[which].name);
    }
    message_print(&message);
}

static void read_entry(const char *entry, void *context) {
    const bool complain = *(const bool *)context;
    size_t which = 0;
    const char *text = NULL;
    while (which < SETTING_COUNT && !(text = after_name(entry, settings[which].name, '=')))
        which++;
    size_t value;
    /* A swap from the default, so that a slow reader does not undo shale_configure. */
    if (text != NULL && parse_setting((enum option)which, text, &value))
        counter_replace(&option_values[which], 0, value);
    else if (complain)
        complain_of(entry, text != NULL ? &settings[which] : NULL);
}

void settings_read_environment(bool complain) {
    os_each_setting(read_entry, &complain);
}

int settings_change(const char *name, const char *value, enum option *changed) {
    for (size_t which = 0; name != NULL && which < SETTING_COUNT; which++) {
        if (after_name(name, settings[which].name, '\0') == NULL)
            continue;
        size_t parsed;
        if (settings[which].at_start_only)
            return OS_EPERM;
        if (value == NULL || !parse_setting((enum option)which, value, &parsed))
            return OS_EINVAL;
        counter_set(&option_values[which], parsed);
        *changed = (enum option)which;
        return 0;
    }
    return OS_ENOENT;
}

struct path_buffer {
    char *text;
    size_t size;
    size_t length;
};

static void copy_profile_path(const char *entry, void *context) {
    struct path_buffer *const path = context;
    const char *const value = after_name(entry, settings[OPTION_PROFILE].name, '=');
    if (value == NULL)
        return;
    for (path->length = 0; value[path->length] != '\0'; path->length++)
        if (path->length < path->size)
            path->text[path->length] = value[path->length];
}

size_t settings_profile_path(char *path, size_t size) {
    struct path_buffer buffer = {path, size, 0};
    os_each_setting(copy_profile_path, &buffer);
    path[smaller(buffer.length, size - 1)] = '\0';
    return buffer.length;
}
