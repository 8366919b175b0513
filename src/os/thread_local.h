/* OS_THREAD_POINTER(type, name, initial) defines a thread-local pointer that starts as `initial` in
 * every thread, with name_get() and name_set(). */
#ifndef SHALE_OS_THREAD_LOCAL_H
#define SHALE_OS_THREAD_LOCAL_H

#include "base/compiler.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#if defined(_WIN32) && defined(__GNUC__) && !defined(__clang__)

#ifndef __x86_64__
#error "On Windows, Shale supports GCC only for x86-64. Use clang or MSVC."
#endif

/* MinGW's GCC emulates thread-locals, slowly and with malloc. This is what other compilers emit:
 * the variable lies in the module's .tls section, of which the loader gives each thread a copy. */
ALWAYS_INLINE void *os_thread_section(void) {
    uintptr_t index;
    void **copies;
    __asm__ volatile("movl _tls_index(%%rip), %k0\n\tmovq %%gs:0x58, %1"
                     : "=r"(index), "=r"(copies));
    return copies[index];
}

#define OS_THREAD_POINTER(type, name, initial)                                                     \
    __attribute__((used, section(".tls$"))) static type *name = (initial);                         \
    ALWAYS_INLINE MAYBE_UNUSED type *name##_get(void) {                                            \
        type *value;                                                                               \
        __asm__ volatile("movq " #name "@SECREL32(%1), %0"                                         \
                         : "=r"(value)                                                             \
                         : "r"(os_thread_section()));                                              \
        return value;                                                                              \
    }                                                                                              \
    ALWAYS_INLINE MAYBE_UNUSED void name##_set(type *value) {                                      \
        __asm__ volatile("movq %0, " #name "@SECREL32(%1)"                                         \
                         :                                                                         \
                         : "r"(value), "r"(os_thread_section())                                    \
                         : "memory");                                                              \
    }

#else

#if defined(_MSC_VER)
#define OS_THREAD_LOCAL __declspec(thread)
#elif defined(SHALE_OVERRIDE) && !defined(_WIN32)
/* As the process's allocator Shale is loaded at start-up, and must not enter the dynamic loader,
 * which allocates. Embedded, it may arrive by dlopen, when static TLS may have run out. */
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define OS_THREAD_LOCAL _Thread_local
#endif

#define OS_THREAD_POINTER(type, name, initial)                                                     \
    static OS_THREAD_LOCAL type *name = (initial);                                                 \
    ALWAYS_INLINE MAYBE_UNUSED type *name##_get(void) {                                            \
        return name;                                                                               \
    }                                                                                              \
    ALWAYS_INLINE MAYBE_UNUSED void name##_set(type *value) {                                      \
        name = value;                                                                              \
    }

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
