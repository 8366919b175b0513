#include "os/guard.h"
#include "os/windows/api.h"

#define WINDOWS_PAGE_NOACCESS 1UL

KERNEL32 void *EncodePointer(void *pointer);
KERNEL32 int QueryPerformanceCounter(int64_t *count);

/* The system's generators live in DLLs that may not be loaded this early. EncodePointer mixes in
 * the random cookie that the kernel gives each process, and the stack's address is random too. */
uint64_t os_random(void) {
    int64_t ticks = 0;
    (void)QueryPerformanceCounter(&ticks);
    return (uintptr_t)EncodePointer(&ticks) ^ (uint64_t)ticks * UINT64_C(0x9e3779b97f4a7c15);
}

/* This changes every page or none. It refuses a range that crosses reservations. */
static bool protect_pages(void *address, size_t size, windows_dword protection) {
    const windows_dword error = GetLastError();
    windows_dword before;
    const bool changed = VirtualProtect(address, size, protection, &before) != 0;
    SetLastError(error);
    return changed;
}

bool os_fence(void *address, size_t size) {
    return protect_pages(address, size, WINDOWS_PAGE_NOACCESS);
}

bool os_unfence(void *address, size_t size) {
    return protect_pages(address, size, WINDOWS_PAGE_READWRITE);
}

bool os_on_fault(os_fault_hook *hook) {
    (void)hook;
    return false;
}
