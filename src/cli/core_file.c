#include "core_file.h"

#include "exit_code.h"
#include "message.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

/* No distribution lets a process have more mappings, and its own note comes among the first. */
enum { MOST_SEGMENTS = 1 << 21, MOST_NOTES = 64 };

void core_fail(const struct core_file *core, const char *reason) {
    fail(EXIT_FAILURE, "%s %s", core->path, reason);
}

static bool read_at(const struct core_file *core, size_t offset, void *to, size_t size) {
    return offset <= INT64_MAX && pread(core->descriptor, to, size, (off_t)offset) == (ssize_t)size;
}

/* An end that no file could have is damage, and no sign of a cut. */
static size_t end_of(const struct core_file *core, size_t start, size_t size) {
    const size_t most = (size_t)1 << 48;
    if (start >= most || size >= most) {
        core_fail(core, "is damaged: its headers give impossible sizes");
    }
    return start + size;
}

static void require_length(const struct core_file *core, size_t length, size_t wanted) {
    if (length < wanted) {
        core_fail(core, format_text("is cut short: it has %zu bytes, and should have at least %zu",
                                    length, wanted));
    }
}

static Elf64_Ehdr read_header(const struct core_file *core, size_t length) {
    Elf64_Ehdr header = {0};
    if (!read_at(core, 0, &header, smaller(length, sizeof header)) ||
        memcmp(header.e_ident, ELFMAG, smaller(length, SELFMAG)) != 0) {
        core_fail(core, "is not a core file, or is compressed, or is damaged at its start");
    }
    require_length(core, length, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
        core_fail(core, "is not from a 64-bit little-endian machine, so not from Shale");
    }
    if (header.e_type != ET_CORE) {
        core_fail(core, "is not a core file, but a program or a library");
    }
    return header;
}

/* A count too large for the header is in the first section's. */
static size_t count_segments(const struct core_file *core, const Elf64_Ehdr *header,
                             size_t length) {
    Elf64_Shdr first = {.sh_info = header->e_phnum};
    if (header->e_phnum == PN_XNUM) {
        require_length(core, length, end_of(core, header->e_shoff, sizeof first));
        (void)read_at(core, header->e_shoff, &first, sizeof first);
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr) || first.sh_info == 0 ||
        first.sh_info > MOST_SEGMENTS) {
        core_fail(core, "is damaged: its list of segments is impossible");
    }
    require_length(core, length, end_of(core, header->e_phoff, first.sh_info * sizeof(Elf64_Phdr)));
    return first.sh_info;
}

static void find_process(struct core_file *core, const Elf64_Phdr *notes) {
    struct {
        Elf64_Nhdr header;
        char name[8];
    } note;
    struct elf_prpsinfo process;
    size_t offset = notes->p_offset;
    for (int seen = 0; seen < MOST_NOTES && offset - notes->p_offset < notes->p_filesz &&
                       read_at(core, offset, &note, sizeof note);
         seen++) {
        offset += sizeof note.header + round_up(note.header.n_namesz, 4);
        if (note.header.n_type == NT_PRPSINFO && memcmp(note.name, "CORE", sizeof "CORE") == 0 &&
            read_at(core, offset, &process, sizeof process)) {
            core->process = process.pr_pid;
            memcpy(core->program, process.pr_fname, sizeof core->program - 1);
        }
        offset += round_up(note.header.n_descsz, 4);
    }
}

static int compare_segments(const void *left, const void *right) {
    const uintptr_t first = ((const struct core_segment *)left)->address;
    const uintptr_t second = ((const struct core_segment *)right)->address;
    return (first > second) - (first < second);
}

static void read_segments(struct core_file *core, size_t length) {
    const Elf64_Ehdr header = read_header(core, length);
    const size_t count = count_segments(core, &header, length);
    size_t end = end_of(core, header.e_shoff, (size_t)header.e_shnum * header.e_shentsize);
    Elf64_Phdr notes = {0};
    core->segments = calloc(count, sizeof *core->segments);
    if (!core->segments) {
        fail(EXIT_OWN_FAILURE, "out of memory");
    }
    for (size_t index = 0; index < count; index++) {
        Elf64_Phdr segment;
        if (!read_at(core, header.e_phoff + index * sizeof segment, &segment, sizeof segment) ||
            (segment.p_type != PT_NOTE &&
             (segment.p_type != PT_LOAD || segment.p_filesz > segment.p_memsz))) {
            core_fail(core, "is damaged: its list of segments is impossible");
        }
        if (segment.p_filesz == 0) {
            continue;
        }
        end = larger(end, end_of(core, segment.p_offset, segment.p_filesz));
        if (segment.p_type == PT_LOAD) {
            core->segments[core->segment_count++] =
                (struct core_segment){segment.p_vaddr, segment.p_filesz, segment.p_offset};
        } else if (notes.p_filesz == 0) {
            notes = segment;
        }
    }
    require_length(core, length, end);
    qsort(core->segments, core->segment_count, sizeof *core->segments, compare_segments);
    find_process(core, &notes);
    if (core->process <= 0) {
        core_fail(core, "is damaged: its notes name no process");
    }
}

static int locate_address(const void *key, const void *element) {
    const uintptr_t address = *(const uintptr_t *)key;
    const struct core_segment *const segment = element;
    return address < segment->address ? -1 : address - segment->address >= segment->size;
}

static bool copy_from_core(void *source, uintptr_t address, void *to, size_t size) {
    const struct core_file *const core = source;
    for (size_t done = 0, part; done < size; done += part, address += part) {
        const struct core_segment *const segment =
            bsearch(&address, core->segments, core->segment_count, sizeof *segment, locate_address);
        if (!segment) {
            return false;
        }
        const size_t inside = address - segment->address;
        part = smaller(size - done, segment->size - inside);
        if (!read_at(core, segment->offset + inside, (char *)to + done, part)) {
            return false;
        }
    }
    return true;
}

void core_open(struct core_file *core, const char *path) {
    *core = (struct core_file){.path = path,
                               .descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat file;
    if (core->descriptor < 0 || fstat(core->descriptor, &file) != 0) {
        fail(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
    }
    if (!S_ISREG(file.st_mode)) {
        core_fail(core, "is not a regular file, as a core must be to be read");
    }
    read_segments(core, (size_t)file.st_size);
    memory_open(&core->memory, copy_from_core, core, (size_t)file.st_blocks * 512);
    core->memory.reads_left += core->segment_count;
}
