#include "observe/exit_report.h"
#include "os/linux/system_call.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

/* Clear of the numbers that programs and shell scripts choose for themselves. */
#define KEPT_DESCRIPTOR_FROM 200

static void do_nothing_at_exit(void) {}

/* These are written by a constructor, or in the child of a fork: no other thread uses them then.
 * Every process sets the hook. A first value puts it among the data that the loader has already
 * written to, which saves a page fault. */
static void (*exit_hook)(void) = do_nothing_at_exit;
static struct {
    long descriptor; /* 0 for none. */
    dev_t device;
    ino_t inode;
} kept_error;

/* Destructors run after the program's atexit functions, and this priority after the others. */
__attribute__((destructor(101))) static void call_exit_hook(void) {
    exit_hook();
}

void os_on_exit(void (*hook)(void)) {
    exit_hook = hook;
}

/* A sandbox is likelier to allow futex than nanosleep. */
void os_pause_briefly(void) {
    enum { WAIT_PRIVATELY = 128 };
    const uint32_t unchanging = 0;
    const struct timespec pause = {.tv_nsec = 1000000};
    linux_call(SYS_futex, (uintptr_t)&unchanging, WAIT_PRIVATELY, 0, (uintptr_t)&pause, 0);
}

/* The program may have closed the copy, and opened a file of its own under the same number. */
static bool kept_error_is_intact(void) {
    struct stat file;
    return kept_error.descriptor != 0 &&
           linux_call(SYS_fstat, (uintptr_t)kept_error.descriptor, (uintptr_t)&file, 0, 0, 0) ==
               0 &&
           file.st_dev == kept_error.device && file.st_ino == kept_error.inode;
}

/* A daemon that held the copy would keep its starter's pipe open. */
static void drop_kept_error(void) {
    if (kept_error_is_intact())
        linux_call(SYS_close, (uintptr_t)kept_error.descriptor, 0, 0, 0, 0);
    kept_error.descriptor = 0;
}

void os_keep_error_stream(void) {
    struct stat file;
    if (linux_call(SYS_fstat, STDERR_FILENO, (uintptr_t)&file, 0, 0, 0) != 0)
        return;
    long copy = linux_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, KEPT_DESCRIPTOR_FROM, 0, 0);
    if (copy < 0)
        copy = linux_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1, 0, 0);
    if (copy < 0)
        return;
    kept_error.descriptor = copy;
    kept_error.device = file.st_dev;
    kept_error.inode = file.st_ino;
    os_on_fork_child(drop_kept_error);
}

void os_write_kept_error(const char *text, size_t length) {
    const uintptr_t to = kept_error_is_intact() ? (uintptr_t)kept_error.descriptor : STDERR_FILENO;
    const uint64_t broken_pipe = (uint64_t)1 << (SIGPIPE - 1);
    uint64_t mask = 0;
    linux_call(SYS_rt_sigprocmask, SIG_BLOCK, (uintptr_t)&broken_pipe, (uintptr_t)&mask,
               sizeof mask, 0);
    long written = 0;
    while (length > 0 &&
           ((written = linux_call(SYS_write, to, (uintptr_t)text, length, 0, 0)) > 0 ||
            written == -EINTR)) {
        text += written > 0 ? written : 0;
        length -= written > 0 ? (size_t)written : 0;
    }
    const struct timespec at_once = {0};
    if (written == -EPIPE)
        linux_call(SYS_rt_sigtimedwait, (uintptr_t)&broken_pipe, 0, (uintptr_t)&at_once,
                   sizeof mask, 0);
    linux_call(SYS_rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, 0, sizeof mask, 0);
}

uint64_t os_process_id(void) {
    return (uint64_t)linux_call(SYS_getpid, 0, 0, 0, 0, 0);
}

void os_program_name(char name[OS_PROGRAM_NAME_SIZE]) {
    const char *const known = program_invocation_short_name;
    size_t length = 0;
    for (; known != NULL && known[length] != '\0' && length < OS_PROGRAM_NAME_SIZE - 1; length++)
        name[length] = known[length];
    name[length] = '\0';
}
