/* The short text files of /proc and /sys. */
#ifndef SHALE_OS_LINUX_SMALL_FILE_H
#define SHALE_OS_LINUX_SMALL_FILE_H

#include "os/linux/system_call.h"

#include <fcntl.h>

/* Reads as much of the file as fits, as a string. That is empty if the file cannot be read. */
static inline void linux_read_small_file(const char *path, char *text, size_t size) {
    const long file =
        linux_call(SYS_openat, (uintptr_t)AT_FDCWD, (uintptr_t)path, O_RDONLY | O_CLOEXEC, 0, 0);
    text[0] = '\0';
    if (file < 0)
        return;
    const long length = linux_call(SYS_read, (uintptr_t)file, (uintptr_t)text, size - 1, 0, 0);
    text[length < 0 ? 0 : length] = '\0';
    linux_call(SYS_close, (uintptr_t)file, 0, 0, 0, 0);
}

/* Steps over blanks and then a decimal number, and returns that. 0 if there is none. */
static inline uint64_t linux_take_number(const char **text) {
    uint64_t number = 0;
    while (**text == ' ')
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

#endif
