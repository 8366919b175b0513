#include "observe/resident.h"

#include "observe/linux/resident_text.h"

struct resident os_resident_memory(void) {
    static char text[1024];
    linux_read_small_file("/proc/thread-self/statm", text, sizeof text);
    struct resident resident = resident_in_statm(text, os_page_size());
    linux_read_small_file("/proc/thread-self/smaps_rollup", text, sizeof text);
    resident.on_huge_pages = huge_pages_in_rollup(text);
    return resident;
}
