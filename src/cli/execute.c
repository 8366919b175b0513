#include "execute.h"

#include "exit_code.h"
#include "message.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_executable_file(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool find_program(const char *command, char path[PATH_MAX]) {
    if (strchr(command, '/')) {
        return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX && is_executable_file(path);
    }
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        const char *slash = length > 0 ? "/" : "";
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, slash, command) < PATH_MAX &&
            is_executable_file(path)) {
            return true;
        }
        folder += length;
        if (*folder == '\0') {
            return false;
        }
    }
}

static bool is_elf_file(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    char magic[SELFMAG];
    const bool is_elf =
        read(file, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(file);
    return is_elf;
}

void execute(char *const *command) {
    /* execvp would hand a binary that the kernel refuses to the shell, as if it were a script. */
    char path[PATH_MAX];
    if (find_program(command[0], path) && is_elf_file(path)) {
        execv(path, command);
    } else {
        execvp(command[0], command);
    }
    const int error = errno;
    if (error == ENOENT && !strchr(command[0], '/')) {
        fail(EXIT_NOT_FOUND, "%s: command not found", command[0]);
    }
    if (error == ENOENT && access(command[0], F_OK) == 0) {
        fail(EXIT_NOT_FOUND, "cannot run %s: its interpreter or loader is missing", command[0]);
    }
    fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "cannot run %s: %s", command[0],
         strerror(error));
}
