#include "api/setting_table.h"

#include "api/parse.h"
#include "base/arithmetic.h"
#include "os/capacity.h"
#include "os/os.h"

#define SWITCH                                                                                     \
    "1 or 0", {                                                                                    \
        WORDS_FOR_NO, WORDS_FOR_YES                                                                \
    }

INTERNAL_DEFINITION const struct setting settings[SETTING_COUNT] = {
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
    [OPTION_GUARD] = {"SHALE_GUARD", true, SWITCH},
};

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

bool parse_setting(enum option_id which, const char *text, size_t *value) {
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

int parse_change(const char *name, const char *text, enum option_id *which, size_t *value) {
    for (size_t index = 0; name != NULL && index < SETTING_COUNT; index++) {
        if (after_name(name, settings[index].name, '\0') == NULL)
            continue;
        *which = (enum option_id)index;
        if (settings[index].at_start_only)
            return OS_EPERM;
        return text != NULL && parse_setting(*which, text, value) ? 0 : OS_EINVAL;
    }
    return OS_ENOENT;
}
