#include "elf_file.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct bytes {
    const char *start;
    size_t size;
};

/* Empty unless all of it lies within the whole. */
static struct bytes part_of(struct bytes whole, uint64_t offset, uint64_t size) {
    const bool fits = offset <= whole.size && size <= whole.size - offset;
    return fits ? (struct bytes){whole.start + offset, size} : (struct bytes){whole.start, 0};
}

static bool copy_item(struct bytes table, size_t index, void *item, size_t size) {
    const struct bytes part = part_of(table, index * size, size);
    memcpy(item, part.start, part.size);
    return part.size != 0;
}

static bool has_name_at(struct bytes names, size_t offset, const char *name) {
    const struct bytes text = part_of(names, offset, strlen(name) + 1);
    return text.size != 0 && memcmp(text.start, name, text.size) == 0;
}

static bool has_library_name(struct bytes dynamic) {
    ElfW(Dyn) entry;
    for (size_t index = 0; copy_item(dynamic, index, &entry, sizeof entry); index++) {
        if (entry.d_tag == DT_SONAME || entry.d_tag == DT_NULL) {
            return entry.d_tag == DT_SONAME;
        }
    }
    return false;
}

static void read_segments(struct bytes whole, struct elf_file *file) {
    ElfW(Phdr) segment;
    const struct bytes table =
        part_of(whole, file->header.e_phoff, file->header.e_phnum * sizeof segment);
    for (size_t index = 0; copy_item(table, index, &segment, sizeof segment); index++) {
        const struct bytes content = part_of(whole, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_INTERP && content.size < sizeof file->loader) {
            memcpy(file->loader, content.start, content.size);
        } else if (segment.p_type == PT_DYNAMIC) {
            file->is_library = has_library_name(content);
        }
    }
}

static void read_exports(struct bytes symbols, struct bytes names, struct elf_file *file) {
    ElfW(Sym) symbol;
    for (size_t index = 0; copy_item(symbols, index, &symbol, sizeof symbol); index++) {
        if (symbol.st_shndx != SHN_UNDEF) {
            file->exports_malloc |= has_name_at(names, symbol.st_name, "malloc");
            file->has_libc |= has_name_at(names, symbol.st_name, "__libc_start_main");
            file->has_sanitizer |= has_name_at(names, symbol.st_name, "__interceptor_malloc");
        }
    }
}

static struct bytes section_content(struct bytes whole, struct bytes table, size_t index) {
    ElfW(Shdr) section = {0};
    copy_item(table, index, &section, sizeof section);
    return part_of(whole, section.sh_offset, section.sh_size);
}

static void read_sections(struct bytes whole, struct elf_file *file) {
    ElfW(Shdr) section;
    const struct bytes table =
        part_of(whole, file->header.e_shoff, file->header.e_shnum * sizeof section);
    const struct bytes titles = section_content(whole, table, file->header.e_shstrndx);
    for (size_t index = 0; copy_item(table, index, &section, sizeof section); index++) {
        file->has_shale |= has_name_at(titles, section.sh_name, ".note.shale");
        if (section.sh_type == SHT_DYNSYM) {
            read_exports(section_content(whole, table, index),
                         section_content(whole, table, section.sh_link), file);
        }
    }
}

bool elf_file_read(const char *path, struct elf_file *file) {
    *file = (struct elf_file){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    struct stat status;
    const size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *const mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (mapping == MAP_FAILED) {
        return false;
    }
    const struct bytes whole = {mapping, size};
    const bool is_elf = copy_item(whole, 0, &file->header, sizeof file->header) &&
                        memcmp(file->header.e_ident, ELFMAG, SELFMAG) == 0;
    if (is_elf) {
        read_segments(whole, file);
        read_sections(whole, file);
    }
    munmap(mapping, size);
    return is_elf;
}
