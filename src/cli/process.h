/* Another process, seen through /proc. Nothing here stops it or signals it. */
#ifndef SHALE_CLI_PROCESS_H
#define SHALE_CLI_PROCESS_H

#include "memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/types.h>

struct process {
    pid_t id;
    int folder; /* /proc/ID, which goes on meaning this process if the number is used again. */
    int thread; /* The folder of a thread that runs: the first thread's is empty once it ends. */
    int access;
    int descriptor;       /* Of its memory. */
    struct memory memory; /* Opened anew by each process_attach. */
};

/* Takes the id as the user gave it, and O_RDONLY or O_RDWR for its memory. Exits if the id is none,
 * or there is no such process. */
void process_find(struct process *process, const char *id, int access_mode);

/* Prepares to read the process as it is now. False if it has ended; exits if that is not allowed.
 */
bool process_attach(struct process *process);

bool process_has_ended(const struct process *process);

/* False unless all the bytes could be read, or written. */
bool process_read(const struct process *process, uintptr_t address, void *to, size_t size);
bool process_write(const struct process *process, uintptr_t address, const void *from, size_t size);

/* The whole of a file such as "maps", in new memory. Empty if it cannot be read. */
char *process_text(const struct process *process, const char *name);

/* Exits, saying "process ID" and the reason, or that it has ended if it has. */
_Noreturn void process_fail(const struct process *process, const char *reason);

#endif
