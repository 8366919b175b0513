/* OS_THREAD_POINTER(type, name, initial) defines a thread-local pointer that starts as `initial` in
 * every thread, with name_get() and name_set(). */
#ifndef SHALE_OS_THREAD_LOCAL_H
#define SHALE_OS_THREAD_LOCAL_H

#include "os/compiler.h"

/* As the process's allocator Shale is loaded at start-up, and must not enter the dynamic loader,
 * which allocates. Embedded, it may arrive by dlopen, when static TLS may have run out. */
#ifdef SHALE_OVERRIDE
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define OS_THREAD_LOCAL _Thread_local
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define OS_THREAD_POINTER(type, name, initial)                                                     \
    static OS_THREAD_LOCAL type *name = (initial);                                                 \
    ALWAYS_INLINE MAYBE_UNUSED type *name##_get(void) {                                            \
        return name;                                                                               \
    }                                                                                              \
    ALWAYS_INLINE MAYBE_UNUSED void name##_set(type *value) {                                      \
        name = value;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
