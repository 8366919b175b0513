#include "inspect.h"

#include "elf_file.h"
#include "execute.h"
#include "message.h"
#include "preload.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits on a script's first line and on scripts that interpret scripts. */
enum { SCRIPT_LINE_BYTES = 256, MOST_NESTED_SCRIPTS = 5 };

/* What the command prints, in new memory, or null. Its complaints are dropped. */
static char *output_of(char *const *command) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return NULL;
    }
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const bool started = posix_spawn(&child, command[0], &actions, NULL, command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    char *text = NULL;
    size_t size = 0;
    FILE *stream = fdopen(ends[0], "r");
    if (!stream || getdelim(&text, &size, '\0', stream) <= 0) {
        free(text);
        text = NULL;
    }
    (void)(stream ? fclose(stream) : close(ends[0]));
    if (started) {
        waitpid(child, NULL, 0);
    }
    return text;
}

/* If the path is a script's, replaces it with its interpreter's, looking past env. */
static bool follow_script(char path[PATH_MAX]) {
    char line[SCRIPT_LINE_BYTES + 1] = "";
    const int file = is_executable_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return false;
    }
    const bool is_script = read(file, line, SCRIPT_LINE_BYTES) > 2 && strncmp(line, "#!", 2) == 0;
    close(file);
    if (!is_script) {
        return false;
    }
    line[strcspn(line, "\n")] = '\0';
    char *rest = NULL;
    const char *interpreter = strtok_r(line + 2, " \t", &rest);
    const char *word = strtok_r(NULL, " \t", &rest);
    while (word && (word[0] == '-' || strchr(word, '='))) {
        word = strtok_r(NULL, " \t", &rest);
    }
    if (!word || strcmp(basename(interpreter), "env") != 0 || !find_program(word, path)) {
        (void)snprintf(path, PATH_MAX, "%s", interpreter ? interpreter : "");
    }
    return true;
}

/* Rust's tools are usually links to rustup, which goes by its name to start the real one. */
static void follow_rustup(char path[PATH_MAX]) {
    char *name = basename(path);
    char *rustup = format_text("%.*srustup", (int)(name - path), path);
    struct stat tool;
    struct stat proxy;
    if (stat(path, &tool) == 0 && stat(rustup, &proxy) == 0 && tool.st_dev == proxy.st_dev &&
        tool.st_ino == proxy.st_ino && strcmp(name, "rustup") != 0) {
        char *real = output_of((char *[]){rustup, "which", name, NULL});
        if (real) {
            (void)snprintf(path, PATH_MAX, "%.*s", (int)strcspn(real, "\n"), real);
        }
        free(real);
    }
    free(rustup);
}

static bool loads_musl(const struct elf_file *file) {
    return strstr(file->loader, "ld-musl") != NULL;
}

static const char *format_obstacle(const struct elf_file *program, const struct elf_file *own) {
    if (program->header.e_ident[EI_CLASS] != own->header.e_ident[EI_CLASS] ||
        program->header.e_ident[EI_DATA] != own->header.e_ident[EI_DATA] ||
        program->header.e_machine != own->header.e_machine) {
        return "is built for another architecture";
    }
    if (program->loader[0] == '\0') {
        return program->is_library ? NULL : "is statically linked";
    }
    if (loads_musl(program) != loads_musl(own)) {
        return "is built for another C library";
    }
    if (program->has_sanitizer) {
        return "is built with a sanitizer";
    }
    return program->exports_malloc && !program->has_shale ? "defines its own malloc" : NULL;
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

/* The loader lists each library as "NAME => PATH (ADDRESS)", and runs none of their code. */
static void warn_of_libraries(const char *subject, const char *path, char *loader) {
    char real[PATH_MAX];
    char *list = realpath(path, real) ? output_of((char *[]){loader, "--list", real, NULL}) : NULL;
    char *rest = list;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => ");
        char *address = strrchr(line, '(');
        struct elf_file library;
        if (!arrow || !address || address < arrow + 5) {
            continue;
        }
        *arrow = address[-1] = '\0';
        if (!elf_file_read(arrow + 4, &library) || !library.exports_malloc || library.has_libc ||
            library.has_shale) {
            continue;
        }
        say(library.has_sanitizer
                ? "warning: %s loads the sanitizer %s, so Shale leaves malloc to that"
                : "warning: %s loads %s, which has its own malloc. Shale takes over that name, so "
                  "the library's settings and statistics cover only calls by its other names",
            subject, line + strspn(line, " \t"));
    }
    free(list);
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
    follow_rustup(path);
    if (!is_executable_file(path)) {
        return;
    }
    struct elf_file program;
    struct elf_file own;
    const bool readable = elf_file_read(path, &program) && elf_file_read(own_path(), &own);
    const char *obstacle = privilege_obstacle(path);
    if (!obstacle && readable) {
        obstacle = format_obstacle(&program, &own);
    }
    char *subject = format_text("%s%s", scripts > 0 ? "the interpreter " : "", path);
    if (obstacle) {
        say("warning: %s %s, so preloading cannot replace its allocator", subject, obstacle);
    } else if (readable) {
        warn_of_libraries(subject, path, own.loader);
    }
    free(subject);
}
