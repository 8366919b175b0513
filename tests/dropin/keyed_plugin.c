/* A plug-in that keeps its state in thread keys. */
#include "test.h"

#include <pthread.h>
#include <stdbool.h>

static pthread_key_t keys[64];

void create_keys(size_t count) {
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_key_create(&keys[i], NULL) == 0);
}

void set_keys(size_t count, void *value) {
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_setspecific(keys[i], value) == 0);
}

bool keys_hold(size_t count, const void *value) {
    for (size_t i = 0; i < count; i++)
        if (pthread_getspecific(keys[i]) != value)
            return false;
    return true;
}
