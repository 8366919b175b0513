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

/* No page is smaller, so a piece is either wholly readable or not at all. */
enum { PIECE_SIZE = 4096, KEPT_PIECES = 64 };

/* Real records take memory, and each is read only a few times. Made-up ones could go on for hours,
 * through address space that costs the process nothing. */
enum { READS_OF_EACH_PIECE = 16, SPARE_READS = 16384 };

/* PF_EXITING, among the flags in a thread's stat file. It stays set in a zombie. */
enum { THREAD_IS_ENDING = 4 };

static struct piece {
    uintptr_t address; /* 0 for none. */
    char bytes[PIECE_SIZE];
} pieces[KEPT_PIECES];

bool process_read(const struct process *process, uintptr_t address, void *to, size_t size) {
    return address <= INT64_MAX &&
           pread(process->memory, to, size, (off_t)address) == (ssize_t)size;
}

/* Shale runs only on little-endian processors. */
static bool read_number(void *source, const void *pointer, size_t size, uint64_t *number) {
    struct process *const process = source;
    const uintptr_t address = (uintptr_t)pointer;
    const uintptr_t start = round_down(address, PIECE_SIZE);
    struct piece *const piece = &pieces[address / PIECE_SIZE % KEPT_PIECES];
    if (start == 0 || address % size != 0 || process->reads_left == 0) {
        return false;
    }
    if (piece->address != start) {
        process->reads_left--;
        piece->address = process_read(process, start, piece->bytes, PIECE_SIZE) ? start : 0;
    }
    *number = 0;
    memcpy(number, piece->bytes + (address - start), size);
    return piece->address == start;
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

static _Noreturn void fail_for_rights(pid_t id) {
    fail(EXIT_FAILURE,
         "no permission to read the memory of process %d: that takes the same rights as "
         "attaching a debugger, so try as root",
         id);
}

void process_find(struct process *process, const char *id) {
    size_t length = 0;
    const char *digits = parse_bare(id, &length);
    const long number = strtol(digits, NULL, 10);
    if (strspn(digits, "0123456789") != length || number < 1 || number > INT_MAX) {
        usage_error("expected the id of one process, such as 1234, not '%s'", id);
    }
    char *folder = format_text("/proc/%ld", number);
    *process = (struct process){
        .id = (pid_t)number, .folder = open(folder, O_RDONLY), .thread = -1, .memory = -1};
    if (process->folder < 0 && errno != ENOENT) {
        fail_for_rights(process->id);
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
static size_t pieces_in_use(const struct process *process) {
    static const char *const lines[] = {"\nVmRSS:", "\nVmSwap:"};
    char *status = process_text(process, "status");
    size_t kib = 0;
    for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
        const char *line = strstr(status, lines[index]);
        kib += line ? strtoul(line + strlen(lines[index]), NULL, 10) : 0;
    }
    free(status);
    return kib * KIB / PIECE_SIZE;
}

bool process_attach(struct process *process) {
    if (process->thread >= 0) {
        close(process->thread);
        close(process->memory);
    }
    memset(pieces, 0, sizeof pieces);
    process->reader = (struct reader){.read = read_number, .source = process};
    process->thread = open_running_thread(process);
    process->memory = openat(process->thread, "mem", O_RDONLY | O_CLOEXEC);
    const bool refused = process->memory < 0 && (errno == EACCES || errno == EPERM);
    process->reads_left = READS_OF_EACH_PIECE * pieces_in_use(process) + SPARE_READS;
    if (process_has_ended(process)) {
        return false;
    }
    if (refused) {
        fail_for_rights(process->id);
    }
    return true;
}
