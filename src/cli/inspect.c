#include "inspect.h"

#include "execute.h"
#include "message.h"
#include "preload.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on a script's first line and on scripts that interpret scripts. */
enum { SCRIPT_LINE_BYTES = 256, MOST_NESTED_SCRIPTS = 5 };

struct image {
    ElfW(Ehdr) header;
    char loader[PATH_MAX]; /* Empty if the program names none. */
    bool is_library;       /* As the loader is, which can be run directly and does preload. */
};

static bool read_at(int file, void *buffer, size_t size, size_t offset) {
    return pread(file, buffer, size, (off_t)offset) == (ssize_t)size;
}

/* If the path is a script's, replaces it with its interpreter's. */
static bool follow_script(char path[PATH_MAX]) {
    char line[SCRIPT_LINE_BYTES + 1] = "";
    const int file = is_executable_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return false;
    }
    const bool is_script = read(file, line, SCRIPT_LINE_BYTES) > 2 && strncmp(line, "#!", 2) == 0;
    close(file);
    if (is_script) {
        const char *name = line + 2 + strspn(line + 2, " \t");
        (void)snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
    }
    return is_script;
}

static bool has_library_name(int file, const ElfW(Phdr) * segment) {
    ElfW(Dyn) entry;
    for (size_t offset = 0; offset < segment->p_filesz; offset += sizeof entry) {
        if (!read_at(file, &entry, sizeof entry, segment->p_offset + offset) ||
            entry.d_tag == DT_NULL) {
            break;
        }
        if (entry.d_tag == DT_SONAME) {
            return true;
        }
    }
    return false;
}

/* Beyond the identification and the machine, the result holds only for this architecture. */
static bool read_image(const char *path, struct image *image) {
    *image = (struct image){0};
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const bool is_elf = read_at(file, &image->header, sizeof image->header, 0) &&
                        memcmp(image->header.e_ident, ELFMAG, SELFMAG) == 0;
    ElfW(Phdr) segment;
    for (size_t index = 0; is_elf && index < image->header.e_phnum; index++) {
        const size_t offset = image->header.e_phoff + index * sizeof segment;
        if (!read_at(file, &segment, sizeof segment, offset)) {
            break;
        }
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof image->loader) {
            read_at(file, image->loader, segment.p_filesz, segment.p_offset);
        } else if (segment.p_type == PT_DYNAMIC) {
            image->is_library = has_library_name(file, &segment);
        }
    }
    close(file);
    return is_elf;
}

static bool loads_musl(const struct image *image) {
    return strstr(image->loader, "ld-musl") != NULL;
}

static const char *format_obstacle(const char *path) {
    struct image program;
    struct image own;
    if (!read_image(path, &program) || !read_image(own_path(), &own)) {
        return NULL;
    }
    if (program.header.e_ident[EI_CLASS] != own.header.e_ident[EI_CLASS] ||
        program.header.e_ident[EI_DATA] != own.header.e_ident[EI_DATA] ||
        program.header.e_machine != own.header.e_machine) {
        return "is built for another architecture";
    }
    if (program.loader[0] == '\0') {
        return program.is_library ? NULL : "is statically linked";
    }
    return loads_musl(&program) != loads_musl(&own) ? "is built for another C library" : NULL;
}

/* The loader ignores LD_PRELOAD only if starting the program really changes privileges. */
static const char *privilege_obstacle(const char *path) {
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0UL, 0UL, 0UL, 0UL) == 1) {
        return NULL;
    }
    if ((file.st_mode & S_ISUID) && file.st_uid != getuid()) {
        return "is set-uid";
    }
    if ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid()) {
        return "is set-gid";
    }
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0) {
        return "has file capabilities";
    }
    return NULL;
}

void warn_if_preload_is_ignored(const char *command) {
    char path[PATH_MAX];
    if (!find_program(command, path)) {
        return;
    }
    int scripts = 0;
    while (scripts < MOST_NESTED_SCRIPTS && follow_script(path)) {
        scripts++;
    }
    if (!is_executable_file(path)) {
        return;
    }
    const char *obstacle = privilege_obstacle(path);
    if (!obstacle) {
        obstacle = format_obstacle(path);
    }
    if (obstacle) {
        say("warning: %s%s %s, so preloading cannot replace its allocator",
            scripts > 0 ? "the interpreter " : "", path, obstacle);
    }
}
