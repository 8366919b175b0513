/* The files that profiles are written to. */
#include "observe/profiling.h"
#include "os/linux/system_call.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool os_has_profiles(void) {
    return true;
}

/* Never waits for the other end of a named pipe. */
static long open_file(const char *path, int flags) {
    return linux_call(SYS_openat, (uintptr_t)AT_FDCWD, (uintptr_t)path,
                      (uintptr_t)(flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), 0666, 0);
}

void os_make_path_absolute(char path[OS_PATH_SIZE]) {
    char folder[OS_PATH_SIZE];
    if (path[0] == '/')
        return;
    const long size = linux_call(SYS_getcwd, (uintptr_t)folder, sizeof folder, 0, 0, 0);
    const size_t length = strlen(path);
    if (size <= 1 || folder[0] != '/' || (size_t)size + length >= OS_PATH_SIZE)
        return;
    memmove(path + size, path, length + 1);
    memcpy(path, folder, (size_t)size - 1);
    path[size - 1] = '/';
}

/* A lock from flock lasts while anything refers to the open file, and a mapping does. Where the
 * file system has no such locks, every process gets its claim. */
static int claim_open_file(uintptr_t descriptor) {
    struct stat file = {0};
    linux_call(SYS_fstat, descriptor, (uintptr_t)&file, 0, 0, 0);
    if (!S_ISREG(file.st_mode))
        return ESPIPE;
    if (linux_call(SYS_flock, descriptor, LOCK_EX | LOCK_NB, 0, 0, 0) == -EWOULDBLOCK)
        return OS_EAGAIN;
    linux_call(SYS_mmap, 0, 1, PROT_NONE, MAP_PRIVATE, descriptor);
    return (int)-linux_call(SYS_ftruncate, descriptor, 0, 0, 0, 0);
}

int os_file_claim(const char *path) {
    const long descriptor = open_file(path, O_RDWR | O_CREAT);
    if (descriptor < 0)
        return (int)-descriptor;
    const int error = claim_open_file((uintptr_t)descriptor);
    linux_call(SYS_close, (uintptr_t)descriptor, 0, 0, 0, 0);
    return error;
}

struct os_file os_file_create(const char *path) {
    const long descriptor = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (descriptor >= 0)
        linux_call(SYS_fcntl, (uintptr_t)descriptor, F_SETFL, 0, 0, 0);
    return (struct os_file){descriptor, descriptor < 0 ? (int)-descriptor : 0};
}

void os_file_write(struct os_file *file, const char *bytes, size_t length) {
    while (file->error == 0 && length > 0) {
        const long written =
            linux_call(SYS_write, (uintptr_t)file->descriptor, (uintptr_t)bytes, length, 0, 0);
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (written != -EINTR) {
            file->error = written == 0 ? EIO : (int)-written;
        }
    }
}

void os_file_write_mappings(struct os_file *file) {
    const long maps = open_file("/proc/self/maps", O_RDONLY);
    if (maps < 0)
        return;
    char buffer[1024];
    long size;
    while ((size = linux_call(SYS_read, (uintptr_t)maps, (uintptr_t)buffer, sizeof buffer, 0, 0)) >
           0)
        os_file_write(file, buffer, (size_t)size);
    linux_call(SYS_close, (uintptr_t)maps, 0, 0, 0, 0);
}

int os_file_close(struct os_file *file) {
    const long closed =
        file->descriptor < 0 ? 0 : linux_call(SYS_close, (uintptr_t)file->descriptor, 0, 0, 0, 0);
    return file->error != 0 || closed == -EINTR ? file->error : (int)-closed;
}

const char *os_error_text(int error) {
    return error == ESPIPE ? "Not a regular file" : strerror(error);
}
