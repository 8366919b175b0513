/* What part Shale plays among the allocators of a process. See os/neighbours.h. */
#ifndef SHALE_OS_ROLE_H
#define SHALE_OS_ROLE_H

#include "base/compiler.h"

enum role {
    ROLE_UNKNOWN,  /* Before start-up. */
    ROLE_IN_FRONT, /* Shale is the process's allocator. */
    ROLE_BEHIND,   /* Another is. Shale serves only what that one, or a shale_ call, asks of it. */
    ROLE_ASIDE     /* Shale passes on every call that comes by one of libc's names. */
};

#endif
