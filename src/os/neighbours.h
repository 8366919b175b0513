/* The other allocators of a process in which Shale defines malloc: one in front of it, which gets
 * the program's calls, and one behind it, which would get them if Shale were not there. */
#ifndef SHALE_OS_NEIGHBOURS_H
#define SHALE_OS_NEIGHBOURS_H

#include "os/role.h"

#ifdef _WIN32

/* The CRT override deals with the system's heap itself. */
static inline void neighbours_bypass_wrappers(void) {}

static inline const char *neighbours_meet(bool disabled) {
    (void)disabled;
    return NULL;
}

static inline enum role neighbours_role(void) {
    return ROLE_IN_FRONT;
}

static inline bool neighbour_exists(void) {
    return true;
}

static inline bool neighbour_used_page_of(const void *block) {
    (void)block;
    return false;
}

static inline bool neighbour_may_own(const void *block) {
    (void)block;
    return false;
}

static inline void neighbour_free(void *block) {
    (void)block;
}

static inline void *neighbour_reallocate(void *block, size_t size) {
    (void)block;
    (void)size;
    return NULL;
}

static inline size_t neighbour_size_of(const void *block) {
    (void)block;
    return 0;
}

#else
#include "os/linux/foreign_block.h"
#include "os/linux/neighbours.h"
#endif

#endif
