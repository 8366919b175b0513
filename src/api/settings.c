#include "api/settings.h"

#include "api/parse.h"
#include "base/arithmetic.h"
#include "os/capacity.h"
#include "os/os.h"
#include "os/report.h"
#include "pages/limit.h"

/* The last words of the variables that tell a build or a deployment where Shale is. */
#define WORDS_FOR_BUILDS                                                                           \
    "root|dir|dirs|home|path|prefix|src|source|build|install|include|includes|inc|includedir|lib|" \
    "libs|libdir|library|libraries|so|bin|cflags|cxxflags|ldflags|flags|version|tag|commit|url|"   \
    "sha256|tests|benchmarks|checkers"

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
                      "a size of 1M or more, such as 512M or 1.5G, a percentage or max",
                      {""}},
    [OPTION_RETAIN] = {"SHALE_RETAIN",
                       false,
                       "auto, a size such as 64M, or a percentage",
                       {"auto|default"}},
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
    [OPTION_PROFILE] = {"SHALE_PROFILE", true, "a path, such as /tmp/heap", {WORDS_FOR_NO}},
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
static bool parse_choice(const struct setting *setting, const char *text, size_t *value) {
    for (*value = 0; *value < 3 && setting->words[*value] != NULL; ++*value)
        if (parse_is_one_of(text, setting->words[*value]))
            return true;
    *value = 0;
    return parse_is_one_of(text, "");
}

/* False for a share of memory whose size cannot be found out. */
static bool bytes_in(struct amount amount, size_t *bytes) {
    const uint64_t capacity = amount.millionths == 0 ? 0 : os_memory_capacity();
    *bytes = amount.bytes + capacity / 1000000 * amount.millionths +
             capacity % 1000000 * amount.millionths / 1000000;
    return amount.millionths == 0 || capacity != 0;
}

static bool parse_setting(enum option which, const char *text, size_t *value) {
    struct amount amount = {0};
    if (parse_choice(&settings[which], text, value))
        return true;
    if (which == OPTION_PROFILE && !parse_is_one_of(text, WORDS_FOR_YES))
        *value = 1;
    else if (which == OPTION_LIMIT && parse_limit(text, &amount) && bytes_in(amount, value))
        *value = amount.millionths == 0 ? *value : larger(*value, LIMIT_MIN);
    else if (which == OPTION_RETAIN &&
             (parse_is_one_of(text, WORDS_FOR_NO) || parse_amount(text, &amount)) &&
             bytes_in(amount, value))
        ++*value;
    else
        return false;
    return true;
}

/* Such as SHALE_ROOT or SHALE_INCLUDE_DIR. SHALE_PROFILE_PATH is a mistake for a setting. */
static bool is_for_a_build(const char *entry) {
    char last_word[16];
    size_t length = 0;
    for (size_t which = 0; which < SETTING_COUNT; which++)
        if (after_name(entry, settings[which].name, '_') != NULL)
            return false;
    for (; *entry != '=' && *entry != '\0'; entry++) {
        if (*entry == '_')
            length = 0;
        else if (length < sizeof last_word - 1)
            last_word[length++] = *entry;
    }
    last_word[length] = '\0';
    return parse_is_one_of(last_word, WORDS_FOR_BUILDS);
}

static bool is_share(const char *text) {
    struct amount amount;
    return parse_amount(text, &amount) && amount.millionths != 0;
}

/* For a value that was refused. */
static bool is_share_of_unknown_memory(const struct setting *setting, const char *text) {
    return (setting == &settings[OPTION_LIMIT] || setting == &settings[OPTION_RETAIN]) &&
           is_share(text);
}

static void complain_of(const char *entry, const struct setting *setting) {
    struct message message;
    message_begin(&message);
    message_add(&message, "ignoring ");
    message_add(&message, entry);
    message.length = smaller(message.length, 120);
    if (setting == NULL) {
        message_add(&message, ": no such setting; there are");
        for (size_t which = 0; which < SETTING_COUNT; which++) {
            message_add(&message, " ");
            message_add(&message, settings[which].name);
        }
    } else if (is_share_of_unknown_memory(setting, after_name(entry, setting->name, '='))) {
        message_add(&message, ": neither /proc nor /sys says how much memory there is");
    } else {
        message_add(&message, ": expected ");
        message_add(&message, setting->expected);
    }
    message_print(&message);
}

static void read_entry(const char *entry, void *context) {
    const bool complain = *(const bool *)context;
    const struct setting *setting = NULL;
    const char *text = NULL;
    size_t value;
    for (size_t which = 0; text == NULL && which < SETTING_COUNT; which++) {
        setting = &settings[which];
        text = after_name(entry, setting->name, '=');
        /* A swap from the default, so that a slow reader does not undo shale_configure. */
        if (text != NULL && parse_setting((enum option)which, text, &value)) {
            if (counter_replace(&option_values[which], 0, value) && which == OPTION_LIMIT)
                counter_set(&limit_is_share, is_share(text));
            return;
        }
    }
    if (complain && (text != NULL || !is_for_a_build(entry)))
        complain_of(entry, text != NULL ? setting : NULL);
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
        if (which == OPTION_LIMIT)
            counter_set(&limit_is_share, is_share(value));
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
    const char *const bare = parse_bare(value, &path->length);
    memcpy(path->text, bare, smaller(path->length, path->size));
}

size_t settings_profile_path(char *path, size_t size) {
    struct path_buffer buffer = {path, size, 0};
    os_each_setting(copy_profile_path, &buffer);
    path[smaller(buffer.length, size - 1)] = '\0';
    return buffer.length;
}
