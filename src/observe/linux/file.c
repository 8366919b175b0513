/* The files that profiles are written to. */
#include "observe/profiling.h"
#include "os/linux/system_call.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

_Static_assert(OS_ENAMETOOLONG == ENAMETOOLONG, "the error number is this system's");

bool os_has_profiles(void) {
    return true;
}

/* Never waits for the other end of a named pipe. */
static long open_file(const char *path, int flags) {
    return linux_call(SYS_openat, (uintptr_t)AT_FDCWD, (uintptr_t)path,
                      (uintptr_t)(flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), 0644, 0);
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

/* False if the file is not a regular one. */
static bool close_file_to_others(uintptr_t descriptor) {
    struct stat file = {0};
    linux_call(SYS_fstat, descriptor, (uintptr_t)&file, 0, 0, 0);
    if (S_ISREG(file.st_mode) && (file.st_mode & S_IWOTH))
        linux_call(SYS_fchmod, descriptor, file.st_mode & 0664, 0, 0, 0);
    return S_ISREG(file.st_mode);
}

/* A lock from flock lasts while anything refers to the open file, and a mapping does. Where the
 * file system has no such locks, every process gets its claim. */
static int claim_open_file(uintptr_t descriptor) {
    if (!close_file_to_others(descriptor))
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

static struct os_file file_with(long descriptor) {
    return (struct os_file){descriptor, descriptor < 0 ? (int)-descriptor : 0};
}

struct os_file os_file_create(const char *path) {
    const long descriptor = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (descriptor >= 0 && !close_file_to_others((uintptr_t)descriptor))
        linux_call(SYS_fcntl, (uintptr_t)descriptor, F_SETFL, 0, 0, 0); /* Writes may wait. */
    return file_with(descriptor);
}

struct os_file os_file_create_new(const char *path) {
    return file_with(open_file(path, O_WRONLY | O_CREAT | O_EXCL));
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

/* /proc/self is the first thread's, and lists nothing once that has ended. */
struct os_file os_file_of_mappings(void) {
    return file_with(open_file("/proc/thread-self/maps", O_RDONLY));
}

size_t os_file_read(struct os_file *file, char *bytes, size_t capacity) {
    if (file->error != 0)
        return 0;
    const long length =
        linux_call(SYS_read, (uintptr_t)file->descriptor, (uintptr_t)bytes, capacity, 0, 0);
    return length < 0 ? 0 : (size_t)length;
}

int os_file_close(struct os_file *file) {
    const long closed =
        file->descriptor < 0 ? 0 : linux_call(SYS_close, (uintptr_t)file->descriptor, 0, 0, 0, 0);
    return file->error != 0 || closed == -EINTR ? file->error : (int)-closed;
}

int os_file_rename(const char *from, const char *to) {
    return (int)-linux_call(SYS_renameat, (uintptr_t)AT_FDCWD, (uintptr_t)from, (uintptr_t)AT_FDCWD,
                            (uintptr_t)to, 0);
}

void os_file_remove(const char *path) {
    linux_call(SYS_unlinkat, (uintptr_t)AT_FDCWD, (uintptr_t)path, 0, 0, 0);
}

/* glibc's strerror may allocate, to translate. */
const char *os_error_text(int error) {
    static const struct {
        int error;
        const char *text;
    } texts[] = {
        {EACCES, "Permission denied"},
        {EPERM, "Operation not permitted"},
        {ENOENT, "No such file or directory"},
        {ENOTDIR, "Not a directory"},
        {EISDIR, "Is a directory"},
        {ESPIPE, "Not a regular file"},
        {ENAMETOOLONG, "File name too long"},
        {ELOOP, "Too many levels of symbolic links"},
        {EROFS, "Read-only file system"},
        {ENOSPC, "No space left on device"},
        {EDQUOT, "Disk quota exceeded"},
        {EFBIG, "File too large"},
        {EMFILE, "Too many open files"},
        {EBUSY, "Device or resource busy"},
        {EIO, "Input/output error"},
    };
    for (size_t index = 0; index < sizeof texts / sizeof texts[0]; index++)
        if (texts[index].error == error)
            return texts[index].text;
    return "The system refused";
}
