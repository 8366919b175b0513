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

struct decimal {
    uint64_t whole;
    uint64_t millionths;
};

/* Removes a number from the front of the text. A comma is no part of one: "1,500M" is a thousand
 * times more in some countries than in others. */
static bool take_decimal(struct text *rest, struct decimal *number) {
    bool has_digit = false;
    *number = (struct decimal){0};
    for (; rest->first < rest->end && is_digit(*rest->first); rest->first++) {
        if (number->whole > INT64_MAX / 10)
            return false;
        number->whole = number->whole * 10 + (uint64_t)(*rest->first - '0');
        has_digit = true;
    }
    if (rest->first < rest->end && *rest->first == '.') {
        uint64_t place = 100000;
        for (rest->first++; rest->first < rest->end && is_digit(*rest->first); rest->first++) {
            number->millionths += place * (uint64_t)(*rest->first - '0');
            place /= 10;
            has_digit = true;
        }
    }
    *rest = without_blanks(*rest);
    return has_digit;
}

bool parse_size(const char *text, uint64_t *bytes) {
    struct text rest = bare_text(text);
    struct decimal number;
    const int shift = take_decimal(&rest, &number) ? unit_shift(rest) : -1;
    if (shift < 0 || number.whole > (uint64_t)INT64_MAX >> shift ||
        (shift == 0 && number.millionths != 0))
        return false;
    *bytes = (number.whole << shift) + (number.millionths << shift) / 1000000;
    return true;
}

bool parse_amount(const char *text, struct amount *amount) {
    struct text rest = bare_text(text);
    struct decimal percent;
    *amount = (struct amount){0};
    if (!take_decimal(&rest, &percent) || !text_is_one_of(rest, "%|percent"))
        return parse_size(text, &amount->bytes);
    if (percent.whole + (percent.millionths != 0) > 100)
        return false;
    amount->millionths = (uint32_t)(percent.whole * 10000 + (percent.millionths + 99) / 100);
    return true;
}

bool parse_limit(const char *text, struct amount *limit) {
    *limit = (struct amount){0};
    if (parse_is_one_of(text, WORDS_FOR_NO "|unlimited|max|infinity"))
        return true;
    return parse_amount(text, limit) && (limit->bytes == 0 || limit->bytes >= LIMIT_MIN);
}

const char *parse_bare(const char *text, size_t *length) {
    const struct text bare = bare_text(text);
    *length = (size_t)(bare.end - bare.first);
    return bare.first;
}
