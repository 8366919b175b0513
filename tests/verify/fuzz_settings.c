/* libFuzzer chooses the text of a setting. Sizes are checked against strtold. */
#define SHALE_ONE_UNIT
#include "checks.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "api/parse.c"
#include "api/setting_table.c"
#include "api/settings.c"
#include "base/options.c"
#include "os/os.c"
#include "pages/limit.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include <ctype.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_size(const char *text) {
    uint64_t size = UINT64_MAX;
    if (!parse_size(text, &size)) {
        CHECK("a refused size is not stored", size == UINT64_MAX);
        return;
    }
    char *end;
    const long double number = strtold(text + strcspn(text, "0123456789."), &end);
    end += strspn(end, " \t\n\v\f\r");
    static const char units[] = "kmgt";
    const char *const unit = *end == '\0' ? NULL : strchr(units, tolower((unsigned char)*end));
    const long double scale = unit == NULL ? 1 : (long double)(KIB << 10 * (unit - units));

    /* Digits after the sixth decimal place are dropped, and so is a fraction of a byte. */
    const long double error = number * scale - (long double)size;
    CHECK("a size has its value", size <= INT64_MAX && error > -1 && error < scale / 1000000 + 2);
}

static void check_change(enum option_id which, const char *text) {
    const size_t before = option(which);
    enum option_id changed = OPTION_COUNT;
    const int error = settings_change(settings[which].name, text, &changed);
    CHECK("a refused setting is not stored",
          error == 0 ? changed == which : option(which) == before);
    CHECK("the error is right",
          settings[which].at_start_only ? error == EPERM : error == 0 || error == EINVAL);
    CHECK("a limit is usable", option(OPTION_LIMIT) == 0 || option(OPTION_LIMIT) >= MIB);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *const text = strndup((const char *)bytes, size);
    CHECK("harness", text != NULL);
    check_size(text);
    for (enum option_id which = 0; which < SETTING_COUNT; which++) {
        size_t value;
        if (parse_setting(which, text, &value) && which != OPTION_LIMIT && which != OPTION_RETAIN)
            CHECK("a choice is in range", value < 3);
        check_change(which, text);
    }
    enum option_id changed;
    settings_change(text, "0", &changed);
    read_entry(text, &(bool){true});
    free(text);
    return 0;
}
