/* The parser of settings' values. */
#include "test.h"

#include "api/parse.c" /* NOLINT(bugprone-suspicious-include) */

TEST(sizes_are_read_as_people_write_them) {
    static const struct {
        const char *text;
        uint64_t size;
    } cases[] = {{"0", 0},
                 {"4096", 4096},
                 {"512M", 512 * MIB},
                 {" 512 mb\n", 512 * MIB},
                 {"'2k'", 2 * KIB},
                 {"1.5 GiB", 1536 * MIB},
                 {".25M", 256 * KIB},
                 {"3 bytes", 3},
                 {"1T", MIB * MIB},
                 {"9223372036854775807", INT64_MAX}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t size = 1;
        assert_true(parse_size(cases[index].text, &size));
        assert_int_equal(size, cases[index].size);
    }
}

TEST(anything_else_is_no_size) {
    static const char *const cases[] = {"",
                                        "M",
                                        ".",
                                        "-1",
                                        "1,500M",
                                        "1.5",
                                        "1 2",
                                        "1MM",
                                        "0x10",
                                        "1e6",
                                        "'1M",
                                        "8388608T",
                                        "9223372036854775808",
                                        "18446744073709551617"};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t size = 7;
        assert_false(parse_size(cases[index], &size));
        assert_int_equal(size, 7);
    }
}

TEST(words_match_whole) {
    assert_true(parse_is_one_of(" \"On\" ", WORDS_FOR_YES));
    assert_true(parse_is_one_of("enabled", WORDS_FOR_YES));
    assert_false(parse_is_one_of("o", WORDS_FOR_YES));
    assert_false(parse_is_one_of("1|on", WORDS_FOR_YES));
    assert_false(parse_is_one_of("", WORDS_FOR_YES));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_are_read_as_people_write_them),
                                       cmocka_unit_test(anything_else_is_no_size),
                                       cmocka_unit_test(words_match_whole)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
