#include "api/settings.h"

#include "api/parse.h"
#include "api/setting_table.h"
#include "base/arithmetic.h"
#include "os/os.h"
#include "os/report.h"
#include "pages/limit.h"

/* The last words of the variables that tell a build or a deployment where Shale is. */
#define WORDS_FOR_BUILDS                                                                           \
    "root|dir|dirs|home|path|prefix|src|source|build|install|include|includes|inc|includedir|lib|" \
    "libs|libdir|library|libraries|so|bin|cflags|cxxflags|ldflags|flags|version|tag|commit|url|"   \
    "sha256|tests|benchmarks|checkers"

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
        if (text != NULL && parse_setting((enum option_id)which, text, &value)) {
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

int settings_change(const char *name, const char *value, enum option_id *changed) {
    size_t parsed;
    const int error = parse_change(name, value, changed, &parsed);
    if (error != 0)
        return error;
    if (*changed == OPTION_LIMIT)
        counter_set(&limit_is_share, is_share(value));
    counter_set(&option_values[*changed], parsed);
    return 0;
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
