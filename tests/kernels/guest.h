/* For tests that change the system's settings, and so run only in the guest. */
#ifndef KERNELS_GUEST_H
#define KERNELS_GUEST_H

#include "allocator.h"
#include "child_process.h"

static inline void require_guest(void) {
    if (getenv("TEST_IN_GUEST") == NULL)
        skip_because("this changes the system's settings, so only tests/kernels/boot runs it");
}

static inline void write_number(const char *path, size_t number) {
    const int file = open(path, O_WRONLY);
    REQUIRE(file >= 0 && dprintf(file, "%zu", number) > 0 && close(file) == 0);
}

#endif
