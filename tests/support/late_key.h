/* A thread key whose destructor runs after the allocator's in each round. It is the last that takes
 * no allocation to set, and is created before the allocator can have taken it. */
#ifndef TEST_LATE_KEY_H
#define TEST_LATE_KEY_H

#include "test.h"

#include <pthread.h>

static pthread_key_t late_key;
static void (*late_key_destructor)(void *); /* Set before the key is used. */

static void destroy_late_key(void *value) {
    late_key_destructor(value);
}

static void create_late_key(void) {
    pthread_key_t earlier[31];
    for (size_t i = 0; i < COUNT_OF(earlier); i++)
        REQUIRE(pthread_key_create(&earlier[i], NULL) == 0);
    REQUIRE(pthread_key_create(&late_key, destroy_late_key) == 0 && late_key == COUNT_OF(earlier));
    for (size_t i = 0; i < COUNT_OF(earlier); i++)
        REQUIRE(pthread_key_delete(earlier[i]) == 0);
}

__attribute__((used, section(".preinit_array"))) static void (*const late_key_at_start)(void) =
    create_late_key;

#endif
