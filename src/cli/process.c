#include "process.h"

#include "api/parse.h"
#include "exit_code.h"
#include "message.h"
#include "usage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* PF_EXITING, among the flags in a thread's stat file. It stays set in a zombie. */
enum { THREAD_IS_ENDING = 4 };

bool process_read(const struct process *process, uintptr_t address, void *to, size_t size) {
    return address <= INT64_MAX &&
           pread(process->descriptor, to, size, (off_t)address) == (ssize_t)size;
}

bool process_write(const struct process *process, uintptr_t address, const void *from,
                   size_t size) {
    return address <= INT64_MAX &&
           pwrite(process->descriptor, from, size, (off_t)address) == (ssize_t)size;
}

static bool copy_from_process(void *process, uintptr_t address, void *to, size_t size) {
    return process_read(process, address, to, size);
}

static char *text_in(int folder, const char *name) {
    const int descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    char *whole = NULL;
    size_t capacity = 0;
    const bool has_text = file && getdelim(&whole, &capacity, '\0', file) >= 0;
    char *text = format_text("%s", has_text ? whole : "");
    free(whole);
    if (file) {
        (void)fclose(file);
    }
    return text;
}

char *process_text(const struct process *process, const char *name) {
    return text_in(process->thread, name);
}

/* The flags are the seventh field after the thread's name, which may hold anything. */
static bool thread_runs(int thread) {
    char *stat = text_in(thread, "stat");
    const char *name_end = strrchr(stat, ')');
    unsigned flags = 0;
    const bool runs = name_end && sscanf(name_end, ") %*s %*s %*s %*s %*s %*s %u", &flags) == 1 &&
                      !(flags & THREAD_IS_ENDING);
    free(stat);
    return runs;
}

/* Returns the thread's folder, or -1. */
static int open_running_thread(const struct process *process) {
    DIR *threads = fdopendir(openat(process->folder, "task", O_RDONLY | O_CLOEXEC));
    if (!threads) {
        return -1;
    }
    int thread = -1;
    for (const struct dirent *entry; thread < 0 && (entry = readdir(threads));) {
        thread = entry->d_name[0] == '.' ? -1 : openat(dirfd(threads), entry->d_name, O_RDONLY);
        if (thread >= 0 && !thread_runs(thread)) {
            close(thread);
            thread = -1;
        }
    }
    closedir(threads);
    return thread;
}

bool process_has_ended(const struct process *process) {
    const int thread = open_running_thread(process);
    if (thread >= 0) {
        close(thread);
    }
    return thread < 0;
}

void process_fail(const struct process *process, const char *reason) {
    fail(EXIT_FAILURE, "process %d %s", process->id,
         process_has_ended(process) ? "has ended" : reason);
}

static _Noreturn void fail_for_rights(const struct process *process) {
    fail(EXIT_FAILURE,
         "no permission to %s the memory of process %d: that takes the same rights as "
         "attaching a debugger, so try as root",
         process->access == O_RDONLY ? "read" : "write", process->id);
}

void process_find(struct process *process, const char *id, int access_mode) {
    size_t length = 0;
    const char *digits = parse_bare(id, &length);
    const long number = strtol(digits, NULL, 10);
    if (strspn(digits, "0123456789") != length || number < 1 || number > INT_MAX) {
        usage_error("expected the id of one process, such as 1234, not '%s'", id);
    }
    char *folder = format_text("/proc/%ld", number);
    *process = (struct process){.id = (pid_t)number,
                                .folder = open(folder, O_RDONLY),
                                .thread = -1,
                                .access = access_mode,
                                .descriptor = -1};
    if (process->folder < 0 && errno != ENOENT) {
        fail_for_rights(process);
    }
    if (process->folder < 0 && access("/proc/self", F_OK) != 0) {
        fail(EXIT_OWN_FAILURE, "cannot look at other processes: /proc is not mounted");
    }
    if (process->folder < 0) {
        fail(EXIT_FAILURE, "there is no such process as %ld: it has ended, or is hidden from here",
             number);
    }
    free(folder);
}

/* A thread's name cannot pose as a line of this file, which escapes its newlines. */
static size_t bytes_in_use(const struct process *process) {
    static const char *const lines[] = {"\nVmRSS:", "\nVmSwap:"};
    char *status = process_text(process, "status");
    size_t kib = 0;
    for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
        const char *line = strstr(status, lines[index]);
        kib += line ? strtoul(line + strlen(lines[index]), NULL, 10) : 0;
    }
    free(status);
    return kib * KIB;
}

bool process_attach(struct process *process) {
    if (process->thread >= 0) {
        close(process->thread);
        close(process->descriptor);
    }
    process->thread = open_running_thread(process);
    process->descriptor = openat(process->thread, "mem", process->access | O_CLOEXEC);
    const bool refused =
        process->descriptor < 0 && (errno == EACCES || errno == EPERM || errno == EROFS);
    memory_open(&process->memory, copy_from_process, process, bytes_in_use(process));
    if (process_has_ended(process)) {
        return false;
    }
    if (refused) {
        fail_for_rights(process);
    }
    return true;
}
