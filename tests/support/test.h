/* The part of cmocka that portable tests use. With TEST_WITH_CMOCKA it is cmocka itself; without,
 * a test file is a plain program that stops at its first failure. An argument picks the one test of
 * that name. Assert only on the thread that runs the test: on others, use REQUIRE. */
#ifndef TEST_H
#define TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline __attribute__((noreturn)) void test_stop(const char *file, int line,
                                                       const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    fflush(NULL);
    _Exit(1);
}

/* Ends the process unless the condition holds. Safe on any thread and in a forked child. */
#define REQUIRE(condition) ((condition) ? (void)0 : test_stop(__FILE__, __LINE__, #condition))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Defines a test, to be listed as cmocka_unit_test(name). */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#ifdef TEST_WITH_CMOCKA

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

#else

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
};

#define cmocka_unit_test(function) {#function, function}
#define assert_true(condition) REQUIRE(condition)
#define assert_false(condition) REQUIRE(!(condition))
#define assert_null(pointer) REQUIRE((pointer) == NULL)
#define assert_non_null(pointer) REQUIRE((pointer) != NULL)
#define assert_int_equal(left, right) REQUIRE((uintmax_t)(left) == (uintmax_t)(right))
#define assert_ptr_equal(left, right) REQUIRE((const void *)(left) == (const void *)(right))
#define assert_string_equal(left, right) REQUIRE(strcmp(left, right) == 0)

static inline void assert_in_range(uintmax_t value, uintmax_t least, uintmax_t most) {
    REQUIRE(value >= least && value <= most);
}

#endif

static inline int run_one_test(const struct CMUnitTest *test) {
#ifdef TEST_WITH_CMOCKA
    const struct CMUnitTest group[] = {*test};
    return cmocka_run_group_tests_name(test->name, group, NULL, NULL);
#else
    test->test_func(NULL);
    printf("ok %s\n", test->name);
    fflush(stdout);
    return 0;
#endif
}

/* Runs the test named `only`, or all if that is NULL, and returns the exit status. */
static inline int run_listed_tests(const struct CMUnitTest *tests, size_t count, const char *only) {
    size_t ran = 0;
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        if (only == NULL || strcmp(only, tests[i].name) == 0) {
            ran++;
            failed += run_one_test(&tests[i]) != 0;
        }
    }
    REQUIRE(ran > 0);
    return failed != 0;
}

#endif
