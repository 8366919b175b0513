/* A core file, as the kernel or gcore writes it. It may be damaged in any way. */
#ifndef SHALE_CLI_CORE_FILE_H
#define SHALE_CLI_CORE_FILE_H

#include "memory.h"

#include <sys/types.h>

/* A range of memory that the file holds. */
struct core_segment {
    uintptr_t address;
    size_t size;
    size_t offset;
};

struct core_file {
    const char *path;
    int descriptor;
    pid_t process;
    char program[17];
    struct core_segment *segments; /* By address. */
    size_t segment_count;
    struct memory memory;
};

/* Exits with the reason unless the file is a whole core. */
void core_open(struct core_file *core, const char *path);

/* Exits, saying the file's name and the reason. */
_Noreturn void core_fail(const struct core_file *core, const char *reason);

#endif
