/* What the hardened mode and the guard ask of the operating system. The rules in os/os.h hold here
 * too. */
#ifndef SHALE_OS_GUARD_H
#define SHALE_OS_GUARD_H

#include "os/os.h"

/* Bits that differ from process to process. They need mixing: some may be predictable. */
INTERNAL uint64_t os_random(void);

/* Makes committed pages fault on any access, and keeps their contents. False if all are as they
 * were. If the OS stops half way and will not go back, only some fault. */
INTERNAL bool os_fence(void *address, size_t size);

/* Undoes that. After a failure some of the pages may still fault. */
INTERNAL bool os_unfence(void *address, size_t size);

/* From now on, `hook` hears of each access that a fence stops, before any handler of the program's.
 * If it returns true, the process ends once that handler has returned. False if there is no way to
 * hear. For a constructor. */
typedef bool os_fault_hook(const void *address, const void *context);
INTERNAL bool os_on_fault(os_fault_hook *hook);

/* glibc picks a memcmp with the processor's widest vectors. Others may go a byte at a time. */
#ifdef __GLIBC__
#define OS_HAS_FAST_MEMCMP true
#define OS_MEMCMP memcmp
#else
#define OS_HAS_FAST_MEMCMP false
#define OS_MEMCMP(left, right, size) 0
#endif

/* OS_AT_EXIT(name) { ... } runs when the process exits normally. */
#ifdef _MSC_VER
int _crt_atexit(void (*function)(void));
#define OS_AT_EXIT(name)                                                                           \
    static void name(void);                                                                        \
    OS_CONSTRUCTOR(register_##name) {                                                              \
        (void)_crt_atexit(name);                                                                   \
    }                                                                                              \
    static void name(void)
#else
#define OS_AT_EXIT(name) __attribute__((destructor)) static void name(void)
#endif

#endif
