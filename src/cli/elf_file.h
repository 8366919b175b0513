/* What the file of a program or a library says about it. The file may be damaged in any way. */
#ifndef SHALE_CLI_ELF_FILE_H
#define SHALE_CLI_ELF_FILE_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>

/* Beyond the identification and the machine, this holds only for a file of this architecture. */
struct elf_file {
    ElfW(Ehdr) header;
    char loader[PATH_MAX]; /* Empty if the file names none. */
    bool is_library;       /* As the loader is, which can be run directly and does preload. */
    bool has_shale;
    bool has_sanitizer;
    bool has_libc;
    bool exports_malloc;
};

/* False if the file cannot be read, or is not ELF. */
bool elf_file_read(const char *path, struct elf_file *file);

#endif
