/* Whether the program has asked the loader for a second namespace, and so has a second libc. Only
 * where Shale defines dlmopen does it hear of that. */
#ifndef SHALE_OS_LINUX_NAMESPACES_H
#define SHALE_OS_LINUX_NAMESPACES_H

#include "base/compiler.h"

/* Relaxed: it is set before the namespace exists, and the program orders its use of that. */
static _Atomic bool second_libc;

static inline void note_second_libc(void) {
    atomic_store_explicit(&second_libc, true, memory_order_relaxed);
}

static inline bool has_second_libc(void) {
    return atomic_load_explicit(&second_libc, memory_order_relaxed);
}

#endif
