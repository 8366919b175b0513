/* A preloaded library that hooks libc's memory functions by defining their names. Before each call
 * it tells a listener which pages are about to go, if any. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void (*interposer_listener)(const void *address, size_t size);

static void announce(const void *address, size_t size) {
    if (interposer_listener != NULL)
        interposer_listener(address, size);
}

void *mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
    announce(address, (flags & MAP_FIXED) != 0 ? size : 0);
    return (void *)syscall(SYS_mmap, address, size, access, flags, file, offset);
}

__typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

int munmap(void *address, size_t size) {
    announce(address, size);
    return (int)syscall(SYS_munmap, address, size);
}

void *mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
    void *target = NULL;
    if ((flags & MREMAP_FIXED) != 0) {
        va_list rest;
        va_start(rest, flags);
        target = va_arg(rest, void *);
        va_end(rest);
        announce(target, new_size);
    }
    announce(address, old_size);
    return (void *)syscall(SYS_mremap, address, old_size, new_size, flags, target);
}

int madvise(void *address, size_t size, int advice) {
    const bool discards = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
    announce(address, discards ? size : 0);
    return (int)syscall(SYS_madvise, address, size, advice);
}

int mprotect(void *address, size_t size, int access) {
    announce(address, 0);
    return (int)syscall(SYS_mprotect, address, size, access);
}
