/* The memory of another process, whether it runs or has left a core file. */
#ifndef SHALE_CLI_MEMORY_H
#define SHALE_CLI_MEMORY_H

#include "observe/reader.h"

struct memory {
    bool (*copy)(void *source, uintptr_t address, void *to, size_t size);
    void *source;
    size_t reads_left;    /* Every read fails once there are none. */
    struct reader reader; /* Keeps what it has read until the next memory_open. */
};

/* `held` is how many bytes the source really holds, which bounds the time spent on reading it. */
void memory_open(struct memory *memory, bool (*copy)(void *, uintptr_t, void *, size_t),
                 void *source, size_t held);

/* Reads afresh. False unless all the bytes could be read. */
bool memory_read(struct memory *memory, uintptr_t address, void *to, size_t size);

#endif
