/* Proves which allocator a test runs on, since a preload that silently fails would pass every test.
 *
 * Shale is expected, unless TEST_ALLOCATOR=system is in the environment. A preloaded Shale is found
 * at run time; define TEST_LINKED where it is linked into the program. */
#ifndef TEST_ALLOCATOR_H
#define TEST_ALLOCATOR_H

#include "test.h"

#include <stdbool.h>

#if defined(TEST_LINKED)
#include <shale.h>
#elif !defined(_WIN32)
#include <dlfcn.h>
#endif

static inline bool on_shale(void) {
    const char *expected = getenv("TEST_ALLOCATOR");
    return expected == NULL || strcmp(expected, "system") != 0;
}

static inline bool hardened(void) {
    const char *setting = getenv("SHALE_HARDEN");
    return on_shale() && setting != NULL && strcmp(setting, "1") == 0;
}

static inline bool owned_by_shale(const void *block) {
#if defined(TEST_LINKED)
    return shale_owns(block);
#elif defined(_WIN32)
    (void)block;
    return false;
#else
    bool (*owns)(const void *) = (bool (*)(const void *))dlsym(RTLD_DEFAULT, "shale_owns");
    return owns != NULL && owns(block);
#endif
}

static inline bool from_expected_allocator(const void *block) {
    return block != NULL && owned_by_shale(block) == on_shale();
}

static inline void prove_allocator(void) {
    void *block = calloc(1, 1);
    REQUIRE(from_expected_allocator(block));
    free(block);
}

/* Listed in place of cmocka_unit_test: a test that glibc is not held to. */
#define shale_only_test cmocka_unit_test

/* The body of main. */
#define RUN_ON_ALLOCATOR(tests, argc, argv)                                                        \
    (prove_allocator(), run_listed_tests(tests, COUNT_OF(tests), (argc) > 1 ? (argv)[1] : NULL))

#endif
