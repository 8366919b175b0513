/* The memory limits of control groups, versions 1 and 2, where distributions and container
 * runtimes mount them, and what the process uses of them. */
#include "os/capacity.h"

#include "base/arithmetic.h"
#include "os/linux/small_file.h"

#define GROUP_PATH_SIZE 1024

/* The number after the first `skipped` characters of a file; UINT64_MAX for "max" or no file. */
static uint64_t limit_in_file(const char *path, size_t skipped) {
    char text[64] = {0};
    linux_read_small_file(path, text, sizeof text);
    const char *rest = text + skipped;
    const uint64_t limit = linux_take_number(&rest);
    return limit == 0 ? UINT64_MAX : limit;
}

static size_t append_to_path(char path[GROUP_PATH_SIZE], size_t length, const char *text) {
    for (; *text != '\0' && *text != '\n' && length < GROUP_PATH_SIZE - 1; text++)
        path[length++] = *text;
    path[length] = '\0';
    return length;
}

/* A group is bound by every group above it. Going up also finds the limit of a container that is
 * told its group's full name, but has only that group mounted. */
static uint64_t least_limit_from(const char *mount, const char *group, const char *file) {
    char path[GROUP_PATH_SIZE];
    const size_t top = append_to_path(path, 0, mount);
    uint64_t least = UINT64_MAX;
    for (size_t length = append_to_path(path, top, group); length >= top; length--) {
        if (path[length] != '/' && path[length] != '\0')
            continue;
        append_to_path(path, length, file);
        least = smaller(least, limit_in_file(path, 0));
    }
    return least;
}

/* If the line is "NUMBER:CONTROLLERS:GROUP" with that controller, or with none if it is "", returns
 * the group. */
static const char *group_in_line(const char *line, const char *controller) {
    bool listed = false;
    (void)linux_take_number(&line);
    do {
        const char *wanted = controller;
        for (line += *line != '\0'; *wanted != '\0' && *line == *wanted; line++)
            wanted++;
        listed = listed || (*wanted == '\0' && (*line == ',' || *line == ':'));
        while (*line != ',' && *line != ':' && *line != '\n' && *line != '\0')
            line++;
    } while (*line == ',');
    return listed && *line == ':' ? line + 1 : NULL;
}

/* The top group if the process's own is not listed. */
static const char *group_of(const char *groups, const char *controller) {
    for (const char *next = groups; *next != '\0'; next++) {
        const char *const group =
            next == groups || next[-1] == '\n' ? group_in_line(next, controller) : NULL;
        if (group != NULL)
            return group;
    }
    return "";
}

NOINLINE uint64_t os_memory_capacity(void) {
    char groups[4096];
    linux_read_small_file("/proc/self/cgroup", groups, sizeof groups);
    const uint64_t machine_kib = limit_in_file("/proc/meminfo", sizeof "MemTotal:" - 1);
    const uint64_t version_2 =
        smaller(least_limit_from("/sys/fs/cgroup", group_of(groups, ""), "/memory.max"),
                least_limit_from("/sys/fs/cgroup", group_of(groups, ""), "/memory.high"));
    const uint64_t container =
        smaller(version_2, least_limit_from("/sys/fs/cgroup/memory", group_of(groups, "memory"),
                                            "/memory.limit_in_bytes"));
    /* Version 1 writes "no limit" as a number just below 2^63. */
    const uint64_t least = smaller(saturating_product(machine_kib, KIB), container);
    return least > INT64_MAX / 2 ? 0 : least;
}

/* The number on a line of /proc/PID/status that starts with the label, or 0. */
static uint64_t number_labelled(const char *line, const char *label) {
    for (; *label != '\0'; label++, line++)
        if (*line != *label)
            return 0;
    return linux_take_number(&line);
}

/* Pages of files are left out, because the kernel drops them before it kills. The lines can lie
 * behind a long list of groups, and the stack may be small, so the text is taken piece by piece,
 * as far as the count of threads, which follows them. */
NOINLINE size_t os_memory_in_use(void) {
    const long file = linux_call(SYS_openat, (uintptr_t)AT_FDCWD,
                                 (uintptr_t)"/proc/thread-self/status", O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0)
        return 0;
    char text[1024] = "";
    char line[48];
    size_t used = 0;
    uint64_t anonymous_kib = 0;
    uint64_t other_kib = 0;
    bool has_all = false;
    long length = 0;
    while (!has_all &&
           (length = linux_call(SYS_read, (uintptr_t)file, (uintptr_t)text, sizeof text, 0, 0)) > 0)
        for (const char *next = text; next < text + length; next++) {
            if (*next == '\n') {
                line[used] = '\0';
                used = 0;
                has_all = has_all || number_labelled(line, "Threads:\t") != 0;
                anonymous_kib += number_labelled(line, "RssAnon:\t");
                other_kib += number_labelled(line, "RssShmem:\t") +
                             number_labelled(line, "VmPTE:\t") + number_labelled(line, "VmSwap:\t");
            } else if (used < sizeof line - 1) {
                line[used++] = *next;
            }
        }
    linux_call(SYS_close, (uintptr_t)file, 0, 0, 0, 0);
    return length < 0 || anonymous_kib == 0 ? 0 : (anonymous_kib + other_kib) * KIB;
}
