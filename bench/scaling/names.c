/* Names cache lines from the counting library's symbol table, which also has its static symbols. */
#include "counts.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Prints the symbols that overlap `size` bytes at `offset`, and returns whether there were any. */
static bool print_symbols(const char *image, uintptr_t offset, size_t size) {
    const Elf64_Ehdr *const header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)(image + header->e_shoff);
    bool found = false;
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof(Elf64_Sym) : 0;
        for (size_t index = 0; index < count; index++) {
            const Elf64_Sym *const symbol = (const Elf64_Sym *)(image + table->sh_offset) + index;
            if (symbol->st_size != 0 && symbol->st_value < offset + size &&
                symbol->st_value + symbol->st_size > offset) {
                printf("%s`%s`", found ? ", " : "",
                       image + sections[table->sh_link].sh_offset + symbol->st_name);
                found = true;
            }
        }
    }
    return found;
}

void print_name_of_line(uintptr_t line, uintptr_t code) {
    Dl_info library;
    struct stat file;
    const int descriptor =
        dladdr((void *)code, &library) ? open(library.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    char *const image =
        descriptor >= 0 && fstat(descriptor, &file) == 0
            ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
            : MAP_FAILED;
    if (descriptor >= 0)
        close(descriptor);
    if (image == MAP_FAILED) {
        printf("unknown: cannot read the counting library");
        return;
    }
    if (!print_symbols(image, line - (uintptr_t)library.dli_fbase, LINE_SIZE)) {
        printf("written by ");
        print_symbols(image, code - (uintptr_t)library.dli_fbase, 1);
    }
    munmap(image, (size_t)file.st_size);
}
