#include "observe/resident.h"

#include "observe/linux/statm.h"

struct resident os_resident_memory(void) {
    char text[128];
    linux_read_small_file("/proc/thread-self/statm", text, sizeof text);
    return resident_in_statm(text, os_page_size());
}
