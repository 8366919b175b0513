#include "find_heap.h"

#include "message.h"
#include "observe/anchor.h"
#include "observe/linux/statm.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* More than any real module has. */
enum { MOST_SEGMENTS = 64, MOST_NOTES = 64 };

/* A process that is starting, ending or calling exec cannot be read for a moment. So a failure is
 * believed only after this many looks, with a pause between them. */
enum { MOST_LOOKS = 20, PAUSE_NANOSECONDS = 10000000 };

/* What the modules seen so far have given. */
struct search {
    struct process *process;
    struct found_heap *largest;
    size_t heaps;
    size_t heaps_in_use;
    const char *obstacle;
    bool is_final; /* Another look would find the same obstacle, and take long. */
};

/* Returns the address of the anchor's pointer, or 0. */
static uintptr_t follow_note(const struct process *process, uintptr_t start,
                             const Elf64_Phdr *segment) {
    const size_t alignment = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        char name[8];
        int32_t distance;
    } note;
    size_t offset = 0;
    for (int seen = 0; seen < MOST_NOTES && offset + sizeof note <= segment->p_memsz &&
                       process_read(process, start + offset, &note, sizeof note);
         seen++) {
        const size_t content =
            round_up(offset + sizeof note.header + note.header.n_namesz, alignment);
        if (note.header.n_type == ANCHOR_NOTE_TYPE &&
            note.header.n_namesz == sizeof ANCHOR_NOTE_NAME &&
            memcmp(note.name, ANCHOR_NOTE_NAME, sizeof ANCHOR_NOTE_NAME) == 0) {
            return start + content + (uintptr_t)(intptr_t)note.distance;
        }
        offset = round_up(content + note.header.n_descsz, alignment);
    }
    return 0;
}

/* Takes the address of a module's ELF header. Returns that of its anchor, or 0. */
static uintptr_t anchor_of_module(const struct process *process, uintptr_t module) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!process_read(process, module, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !process_read(process, module + header.e_phoff, segments,
                      header.e_phnum * sizeof *segments)) {
        return 0;
    }
    uintptr_t bias = module;
    for (size_t index = header.e_phnum; index-- > 0;) {
        if (segments[index].p_type == PT_LOAD) {
            bias = module - (segments[index].p_vaddr - segments[index].p_offset);
        }
    }
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        const uintptr_t pointer =
            segment->p_type == PT_NOTE ? follow_note(process, bias + segment->p_vaddr, segment) : 0;
        uintptr_t anchor = 0;
        if (pointer != 0 && process_read(process, pointer, &anchor, sizeof anchor)) {
            return anchor;
        }
    }
    return 0;
}

static bool starts_as_a_version(const struct anchor_identity *theirs) {
    char version[sizeof theirs->version + 1] = {0};
    memcpy(version, theirs->version, sizeof theirs->version);
    int length = 0;
    return sscanf(version, "%*[0-9].%*[0-9].%*[0-9]%n", &length) == 0 && length != 0;
}

static const char *describe_mismatch(const struct anchor_identity *theirs) {
    char version[sizeof theirs->version + 1] = {0};
    memcpy(version, theirs->version, sizeof theirs->version);
    version[strspn(version, "0123456789.-+abcdefghijklmnopqrstuvwxyz")] = '\0';
    return format_text("runs on another version of Shale (%s%s) than this command (%s): use the "
                       "command that came with it",
                       strcmp(version, SHALE_VERSION) == 0 ? "another build of " : "", version,
                       SHALE_VERSION);
}

static void survey_module(struct search *search, uintptr_t module) {
    static const struct anchor_identity ours = ANCHOR_IDENTITY;
    struct process *const process = search->process;
    const uintptr_t address = anchor_of_module(process, module);
    struct anchor anchor = {0};
    struct found_heap heap = {0};
    /* Until the loader has relocated the module, the address leads nowhere or to something else. */
    if (address == 0 || !process_read(process, address, &anchor.identity, sizeof ours) ||
        !starts_as_a_version(&anchor.identity)) {
        return;
    }
    if (memcmp(&anchor.identity, &ours, sizeof ours) != 0) {
        search->obstacle = describe_mismatch(&anchor.identity);
        return;
    }
    struct reader reader = process->reader;
    reader.failed = !process_read(process, address, &anchor, sizeof anchor);
    survey_heap(&reader, &anchor.heap, &heap.statistics);
    heap.limit = READ_FIELD(&reader, anchor.options[OPTION_LIMIT]);
    heap.profile = READ_FIELD(&reader, anchor.options[OPTION_PROFILE]) ? anchor.profile : NULL;
    if (reader.failed) {
        search->obstacle = "has a heap that cannot be read: it is damaged, or the program is just "
                           "starting";
        search->is_final = process->reads_left == 0;
        return;
    }
    search->heaps_in_use += heap.statistics.peak_bytes != 0;
    if (search->heaps++ == 0 ||
        heap.statistics.peak_bytes > search->largest->statistics.peak_bytes) {
        *search->largest = heap;
    }
}

/* A module is a file that is mapped privately from its start, and then in part for writing.
 * Other mappings are left alone, since reading one would bring its page in. */
static void survey_modules(struct search *search, char *maps) {
    uintptr_t module = 0;
    uint64_t module_inode = 0;
    uintptr_t last_end = 0;
    for (const char *line; (line = strsep(&maps, "\n"));) {
        uintptr_t start = 0;
        uintptr_t end = 0;
        uint64_t offset = 0;
        uint64_t inode = 0;
        char rights[5] = "";
        if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %" SCNu64, &start, &end,
                   rights, &offset, &inode) != 5 ||
            inode == 0 || rights[3] != 'p') {
            continue;
        }
        const bool same_file = module != 0 && inode == module_inode;
        /* Segments that share the file's first page lie side by side. */
        if (offset == 0 && !(same_file && start == last_end)) {
            module = start;
            module_inode = inode;
        } else if (same_file && rights[1] == 'w') {
            survey_module(search, module);
            module = 0;
        }
        last_end = end;
    }
}

/* False if the thread that was being read has ended meanwhile. */
static bool describe_process(const struct process *process, struct found_heap *heap) {
    char *name = process_text(process, "../../comm");
    char *statm = process_text(process, "statm");
    const int length = (int)excess(strlen(name), 1); /* Without the newline. */
    (void)snprintf(heap->program, sizeof heap->program, "%.*s", length, name);
    heap->resident = resident_in_statm(statm, (size_t)sysconf(_SC_PAGESIZE));
    const bool runs = name[0] != '\0' && linux_take_number(&(const char *){statm}) != 0;
    free(statm);
    free(name);
    return runs;
}

/* Leaves the obstacle null if it has found a heap. */
static void look_for_heap(struct search *search) {
    char *maps = process_text(search->process, "maps");
    const char *absence = strstr(maps, "/libshale.so")
                              ? "is still starting: Shale is not yet ready there"
                              : "does not run on Shale";
    survey_modules(search, maps);
    free(maps);
    if (search->heaps_in_use != 0) {
        search->obstacle = NULL;
    } else if (search->heaps == 0 && !search->obstacle) {
        search->obstacle = absence;
    }
    if (!search->obstacle && !describe_process(search->process, search->largest)) {
        search->obstacle = "cannot be read: its threads keep ending";
    }
}

bool find_heap(struct process *process, struct found_heap *heap) {
    for (int looks = 1; process_attach(process); looks++) {
        struct search search = {.process = process, .largest = heap};
        look_for_heap(&search);
        if (process_has_ended(process)) {
            break;
        }
        if (!search.obstacle) {
            heap->others_in_use = excess(search.heaps_in_use, 1);
            return true;
        }
        if (search.is_final || looks == MOST_LOOKS) {
            process_fail(process, search.obstacle);
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return false;
}

void warn_of_other_heaps(const struct process *process, const struct found_heap *heap) {
    if (heap->statistics.peak_bytes == 0) {
        say("warning: Shale is loaded in process %d, but has served no allocation there",
            process->id);
    } else if (heap->others_in_use != 0) {
        say("warning: process %d has %zu separate Shale heaps, and this is the largest",
            process->id, heap->others_in_use + 1);
    }
}
