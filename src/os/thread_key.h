/* A number that no two living threads share, for the price of one load and no thread-local storage:
 * the address of the thread's control block. A later thread may get the key of one that ended. */
#ifndef SHALE_OS_THREAD_KEY_H
#define SHALE_OS_THREAD_KEY_H

#include "base/compiler.h"

ALWAYS_INLINE MAYBE_UNUSED uintptr_t os_thread_key(void) {
    uintptr_t key;
#if defined(_MSC_VER) && !defined(__clang__)
    key = __readgsqword(0x30);
#elif defined(_WIN32)
    __asm__ volatile("mov {%%gs:0x30, %0|%0, gs:[0x30]}" : "=r"(key));
#elif defined(__x86_64__)
    __asm__ volatile("mov {%%fs:0, %0|%0, fs:[0]}" : "=r"(key));
#else
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(key));
#endif
    return key;
}

#endif
