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

bool os_set_accessible(void *address, size_t size, bool accessible) {
    const windows_dword error = GetLastError();
    windows_dword before;
    const windows_dword protection = accessible ? WINDOWS_PAGE_READWRITE : WINDOWS_PAGE_NOACCESS;
    const bool changed = VirtualProtect(address, size, protection, &before) != 0;
    SetLastError(error);
    return changed;
}
