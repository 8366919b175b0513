#include "observe/resident.h"

#include "os/windows/api.h"

/* PROCESS_MEMORY_COUNTERS. */
struct windows_memory_counters {
    windows_dword length;
    windows_dword faults;
    size_t peak_working_set;
    size_t working_set;
    size_t others[6];
};

KERNEL32 int K32GetProcessMemoryInfo(void *process, struct windows_memory_counters *counters,
                                     windows_dword length);

struct resident os_resident_memory(void) {
    const windows_dword error = GetLastError();
    struct windows_memory_counters counters = {.length = sizeof counters};
    const bool known =
        K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters) != 0;
    SetLastError(error);
    return (struct resident){.total = known ? counters.working_set : 0};
}
