#include "api/parse.h"

struct text {
    const char *first;
    const char *end;
};

static bool is_blank(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static int lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static struct text without_blanks(struct text text) {
    while (text.first < text.end && is_blank(text.first[0]))
        text.first++;
    while (text.first < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

static struct text bare_text(const char *string) {
    struct text text = {string, string};
    while (*text.end != '\0')
        text.end++;
    text = without_blanks(text);
    if (text.end - text.first >= 2 && (*text.first == '"' || *text.first == '\'') &&
        text.end[-1] == *text.first)
        return without_blanks((struct text){text.first + 1, text.end - 1});
    return text;
}

static bool text_is_one_of(struct text text, const char *words) {
    for (;; words++) {
        const char *next = text.first;
        for (; next < text.end && *words != '|' && lower_case(*next) == *words; next++)
            words++;
        if (next == text.end && (*words == '|' || *words == '\0'))
            return true;
        while (*words != '|' && *words != '\0')
            words++;
        if (*words == '\0')
            return false;
    }
}

bool parse_is_one_of(const char *text, const char *words) {
    return text_is_one_of(bare_text(text), words);
}

/* The power of two that a unit stands for, or -1. */
static int unit_shift(struct text unit) {
    static const char *const units[] = {
        "|b|byte|bytes", "k|kb|ki|kib|kilobyte|kilobytes", "m|mb|mi|mib|megabyte|megabytes",
        "g|gb|gi|gib|gigabyte|gigabytes", "t|tb|ti|tib|terabyte|terabytes"};
    for (int index = 0; index < (int)(sizeof units / sizeof units[0]); index++)
        if (text_is_one_of(unit, units[index]))
            return 10 * index;
    return -1;
}

/* A comma is refused: "1,500M" is a thousand times more in some countries than in others. */
bool parse_size(const char *text, uint64_t *bytes) {
    struct text rest = bare_text(text);
    bool has_digit = false;
    uint64_t whole = 0;
    for (; rest.first < rest.end && is_digit(*rest.first); rest.first++) {
        if (whole > INT64_MAX / 10)
            return false;
        whole = whole * 10 + (uint64_t)(*rest.first - '0');
        has_digit = true;
    }
    uint64_t millionths = 0;
    if (rest.first < rest.end && *rest.first == '.') {
        uint64_t place = 100000;
        for (rest.first++; rest.first < rest.end && is_digit(*rest.first); rest.first++) {
            millionths += place * (uint64_t)(*rest.first - '0');
            place /= 10;
            has_digit = true;
        }
    }
    const int shift = unit_shift(without_blanks(rest));
    if (!has_digit || shift < 0 || whole > (uint64_t)INT64_MAX >> shift ||
        (shift == 0 && millionths != 0))
        return false;
    *bytes = (whole << shift) + (millionths << shift) / 1000000;
    return true;
}
