/* How the libc names and the operators pass a call to another allocator. */
#ifndef SHALE_OVERRIDE_LINUX_PASSING_H
#define SHALE_OVERRIDE_LINUX_PASSING_H

#include "api/allocate.h"
#include "os/neighbours.h"

static inline enum role settled_role(void) {
    heap_start();
    return neighbours_role();
}

/* One load where Shale is the process's allocator. */
ALWAYS_INLINE bool is_in_front(void) {
    return LIKELY(neighbours_role() == ROLE_IN_FRONT) || settled_role() == ROLE_IN_FRONT;
}

ALWAYS_INLINE bool stands_aside(void) {
    return UNLIKELY(neighbours_role() != ROLE_IN_FRONT) && settled_role() == ROLE_ASIDE;
}

/* Whether a call goes to the allocator behind Shale. */
#define IS_PASSED_ON(name) (stands_aside() && neighbour_function(neighbours.behind, NAME_##name))

/* libc's own definition. */
#define OF_LIBC(name) (only_libc_is_behind() ? NEIGHBOUR(behind, name) : NEIGHBOUR(libc, name))

/* `size` is SIZE_MAX if the caller gave none. */
static NOINLINE MAYBE_UNUSED void free_unless_behind(void *block, size_t size) {
    if (!is_in_front())
        NEIGHBOUR(front, free)(block);
    else if (size == SIZE_MAX)
        heap_free_slowly(block);
    else
        heap_free_sized_slowly(block, size);
}

/* These two are the process's `free`, whoever defines that. */
ALWAYS_INLINE MAYBE_UNUSED void process_free(void *block) {
    if (LIKELY(cache_push(fast_cache_get(), block)))
        return;
    if (neighbours_role() == ROLE_IN_FRONT)
        heap_free_slowly(block);
    else
        free_unless_behind(block, SIZE_MAX);
}

ALWAYS_INLINE MAYBE_UNUSED void process_free_sized(void *block, size_t size) {
    if (LIKELY(cache_push(fast_cache_get(), block)))
        return;
    if (neighbours_role() == ROLE_IN_FRONT)
        heap_free_sized_slowly(block, size);
    else
        free_unless_behind(block, size);
}

#endif
