/* A preloaded library that counts some calls, and finds each real function in libc's handle only
 * when it is needed. */
#include "test.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>

size_t lazy_calls;

static void *count_and_find(const char *name) {
    REQUIRE(++lazy_calls < 100);
    return dlsym(dlopen(LIBC_SO, RTLD_NOW), name);
}

#define REAL(name) ((__typeof__(name) *)count_and_find(#name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int posix_memalign(void **block, size_t alignment, size_t size) {
    return REAL(posix_memalign)(block, alignment, size);
}

void *valloc(size_t size) {
    return REAL(valloc)(size);
}

size_t malloc_usable_size(void *block) {
    return REAL(malloc_usable_size)(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
