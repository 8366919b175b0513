#include "os/capacity.h"

#include "os/windows/api.h"

/* MEMORYSTATUSEX. */
struct windows_memory_status {
    windows_dword length;
    windows_dword load;
    uint64_t total_physical;
    uint64_t others[6];
};

KERNEL32 int GlobalMemoryStatusEx(struct windows_memory_status *status);

uint64_t os_memory_capacity(void) {
    const windows_dword error = GetLastError();
    struct windows_memory_status status = {.length = sizeof status};
    const bool known = GlobalMemoryStatusEx(&status) != 0;
    SetLastError(error);
    return known ? status.total_physical : 0;
}

/* Windows charges for committed pages whether or not they are touched, and a working set leaves
 * out what has been paged out. So it has no better figure than the heap's own. */
size_t os_memory_in_use(void) {
    return 0;
}
