#include "find_heap.h"

#include "message.h"
#include "observe/linux/resident_text.h"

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
    struct memory *memory;
    const char *unreadable; /* The obstacle that a heap is if it cannot be read. */
    struct found_heap *largest;
    size_t heaps;
    size_t heaps_in_use;
    const char *obstacle;
    bool has_anchor;
};

/* Returns the address of the anchor's pointer, or 0. */
static uintptr_t follow_note(struct memory *memory, uintptr_t start, const Elf64_Phdr *segment) {
    const size_t alignment = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        char name[8];
        int32_t distance;
    } note;
    size_t offset = 0;
    for (int seen = 0; seen < MOST_NOTES && offset + sizeof note <= segment->p_memsz &&
                       memory_read(memory, start + offset, &note, sizeof note);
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
static uintptr_t anchor_of_module(struct memory *memory, uintptr_t module) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!memory_read(memory, module, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !memory_read(memory, module + header.e_phoff, segments,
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
            segment->p_type == PT_NOTE ? follow_note(memory, bias + segment->p_vaddr, segment) : 0;
        uintptr_t anchor = 0;
        if (pointer != 0 && memory_read(memory, pointer, &anchor, sizeof anchor)) {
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
    struct memory *const memory = search->memory;
    const uintptr_t address = anchor_of_module(memory, module);
    struct found_heap heap = {0};
    struct anchor *const anchor = &heap.anchor;
    search->has_anchor = search->has_anchor || address != 0;
    /* Until the loader has relocated the module, the address leads nowhere or to something else. */
    if (address == 0 || !memory_read(memory, address, &anchor->identity, sizeof ours) ||
        !starts_as_a_version(&anchor->identity)) {
        return;
    }
    if (memcmp(&anchor->identity, &ours, sizeof ours) != 0) {
        search->obstacle = describe_mismatch(&anchor->identity);
        return;
    }
    struct reader reader = memory->reader;
    reader.failed = !memory_read(memory, address, anchor, sizeof *anchor);
    survey_heap(&reader, &anchor->heap, &heap.report.statistics);
    anchor_read_settings(&reader, anchor, heap.report.settings);
    if (reader.failed) {
        search->obstacle = search->unreadable;
        return;
    }
    search->heaps_in_use += heap.report.statistics.peak_bytes != 0;
    if (search->heaps++ == 0 ||
        heap.report.statistics.peak_bytes > search->largest->report.statistics.peak_bytes) {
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
static bool describe_process(const struct process *process, struct heap_report *report) {
    char *name = process_text(process, "../../comm");
    char *statm = process_text(process, "statm");
    const int length = (int)excess(strlen(name), 1); /* Without the newline. */
    (void)snprintf(report->program, sizeof report->program, "%.*s", length, name);
    report->resident = resident_in_statm(statm, (size_t)sysconf(_SC_PAGESIZE));
    report->process = (uint64_t)process->id;
    const bool runs = name[0] != '\0' && linux_take_number(&(const char *){statm}) != 0;
    free(statm);
    free(name);
    return runs;
}

/* Leaves the obstacle null if the search has found a heap. */
static void conclude(struct search *search, const char *absence) {
    if (search->heaps_in_use != 0) {
        search->obstacle = NULL;
    } else if (search->heaps == 0 && !search->obstacle) {
        search->obstacle = absence;
    }
    search->largest->others_in_use = excess(search->heaps_in_use, 1);
}

/* Returns the obstacle, or null. */
static const char *look_for_heap(struct process *process, struct found_heap *heap) {
    struct search search = {
        .memory = &process->memory,
        .unreadable =
            "has a heap that cannot be read: it is damaged, or the program is just starting",
        .largest = heap};
    char *maps = process_text(process, "maps");
    const char *absence = strstr(maps, "/libshale.so")
                              ? "is still starting: Shale is not yet ready there"
                              : "does not run on Shale";
    survey_modules(&search, maps);
    free(maps);
    conclude(&search, absence);
    if (!search.obstacle && !describe_process(process, &heap->report)) {
        return "cannot be read: its threads keep ending";
    }
    return search.obstacle;
}

bool find_heap(struct process *process, struct found_heap *heap) {
    for (int looks = 1; process_attach(process); looks++) {
        const char *obstacle = look_for_heap(process, heap);
        if (process_has_ended(process)) {
            break;
        }
        if (!obstacle) {
            return true;
        }
        /* Once the reads are spent, another look would find the same, and take long. */
        if (process->memory.reads_left == 0 || looks == MOST_LOOKS) {
            process_fail(process, obstacle);
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return false;
}

/* A core has the first page of each module, which holds the note. */
void find_heap_in_core(struct core_file *core, struct found_heap *heap) {
    struct search search = {.memory = &core->memory,
                            .unreadable =
                                "is damaged, or leaves out the heap's records: they cannot be read",
                            .largest = heap};
    for (size_t index = 0; index < core->segment_count; index++) {
        survey_module(&search, core->segments[index].address);
    }
    conclude(&search, search.has_anchor
                          ? search.unreadable
                          : "has no trace of Shale: the process did not run on it, or its "
                            "coredump_filter left out private memory or ELF headers");
    if (search.obstacle) {
        core_fail(core, search.obstacle);
    }
    const shale_statistics *const figures = &heap->report.statistics;
    if (larger(figures->reserved_bytes, larger(figures->peak_bytes, figures->live_bytes)) >
        ADDRESS_LIMIT) {
        core_fail(core, "is damaged: the heap's records give impossible sizes");
    }
    heap->report.process = (uint64_t)core->process;
    memcpy(heap->report.program, core->program, sizeof core->program);
}

void warn_of_other_heaps(pid_t process, const struct found_heap *heap) {
    if (heap->report.statistics.peak_bytes == 0) {
        say("warning: Shale is loaded in process %d, but has served no allocation there", process);
    } else if (heap->others_in_use != 0) {
        say("warning: process %d has %zu separate Shale heaps, and this is the largest", process,
            heap->others_in_use + 1);
    }
}
