/* Held memory, on Linux: anonymous RSS, plus the unmapped parts of the huge pages that a process
 * still maps in part. The kernel keeps such a page whole until it has a reason to split it, so RSS
 * alone understates what the process costs. Finding those parts needs root; without it, the figure
 * is anonymous RSS. Nothing here allocates or maps, and a call takes about 10 KiB of stack. */
#ifndef BENCH_HELD_H
#define BENCH_HELD_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/types.h>
#include <unistd.h>

/* The bits of /proc/PID/pagemap and of /proc/kpageflags. */
#define HELD_FRAME_MASK (((uint64_t)1 << 55) - 1)
#define HELD_FILE_PAGE ((uint64_t)1 << 61)
#define HELD_PRESENT ((uint64_t)1 << 63)
#define HELD_COMPOUND_TAIL ((uint64_t)1 << 16)
#define HELD_TRANSPARENT_HUGE ((uint64_t)1 << 22)
#define HELD_ZERO_PAGE ((uint64_t)1 << 24)

enum { HELD_BATCH = 512 };

/* Called with the frame number of each page that the process maps from a huge page. */
typedef void held_visitor(uint64_t frame, void *context);

struct held_walk {
    int pagemap;
    int flags;
    uint64_t page_bytes;
    uint64_t huge;  /* The last run of frames found to be a huge page, and the last found not to */
    uint64_t small; /* be: each as its first frame divided by held_frames_in_huge_page(). */
    held_visitor *visit;
    void *context;
};

/* A huge page replaces one page table, whose entries take 8 bytes. */
static inline uint64_t held_frames_in_huge_page(void) {
    return (uint64_t)sysconf(_SC_PAGESIZE) / 8;
}

static inline int held_open(pid_t pid, const char *name) {
    char path[64];
    (void)(pid == 0 ? snprintf(path, sizeof path, "/proc/self/%s", name)
                    : snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name));
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* A figure such as "RssAnon:" from "status" or "smaps_rollup", in bytes. 0 if there is none. */
static inline size_t held_figure(pid_t pid, const char *name, const char *label) {
    char text[4096];
    const int file = held_open(pid, name);
    if (file < 0) {
        return 0;
    }
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *line = strstr(text, label);
    return line ? (size_t)strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
}

/* Jumps over empty address space, of which an allocator may reserve terabytes. The request is
 * PAGEMAP_SCAN, from Linux 6.7. An older kernel refuses it, and then every page is read. */
static inline uint64_t held_next_present(const struct held_walk *walk, uint64_t from, uint64_t to) {
    enum { PAGE_PRESENT = 1 << 3 };
    uint64_t found[3] = {to, 0, 0};
    struct held_scan {
        uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
        uint64_t inverted, required, any_of, reported;
    } scan = {sizeof scan, 0, from, to,           0, (uintptr_t)found,
              1,           1, 0,    PAGE_PRESENT, 0, PAGE_PRESENT};
    return ioctl(walk->pagemap, _IOWR('f', 16, struct held_scan), &scan) < 0 ? from : found[0];
}

/* The middle frame of a huge page is a tail, which that of any smaller compound page is not. */
static inline void held_classify(struct held_walk *walk, uint64_t run) {
    const uint64_t frames = walk->page_bytes / 8;
    const uint64_t wanted = HELD_COMPOUND_TAIL | HELD_TRANSPARENT_HUGE;
    uint64_t flags = 0;
    const off_t offset = (off_t)((run * frames + frames / 2) * sizeof flags);
    const bool is_huge = pread(walk->flags, &flags, sizeof flags, offset) > 0 &&
                         (flags & (wanted | HELD_ZERO_PAGE)) == wanted;
    *(is_huge ? &walk->huge : &walk->small) = run;
}

static inline void held_walk_range(struct held_walk *walk, uint64_t from, uint64_t to) {
    const uint64_t frames = walk->page_bytes / 8;
    while (from < to && (from = held_next_present(walk, from, to)) < to) {
        uint64_t entries[HELD_BATCH];
        const uint64_t first = from / walk->page_bytes;
        const uint64_t left = (to - from) / walk->page_bytes;
        const size_t count = left < HELD_BATCH ? (size_t)left : HELD_BATCH;
        if (pread(walk->pagemap, entries, count * 8, (off_t)(first * 8)) != (ssize_t)(count * 8)) {
            return;
        }
        for (size_t index = 0; index < count; index++) {
            if ((entries[index] & (HELD_PRESENT | HELD_FILE_PAGE)) != HELD_PRESENT) {
                continue;
            }
            /* Part of a huge page lies at its own offset or, after mremap, beside its neighbour. */
            const uint64_t frame = entries[index] & HELD_FRAME_MASK;
            const uint64_t run = frame / frames;
            if (run != walk->huge && run != walk->small &&
                (frame % frames == (first + index) % frames ||
                 (index + 1 < count && entries[index + 1] == entries[index] + 1))) {
                held_classify(walk, run);
            }
            if (run == walk->huge) {
                walk->visit(frame, walk->context);
            }
        }
        from += count * walk->page_bytes;
    }
}

/* A line of /proc/PID/maps begins "from-to rw-p offset device", and 00:00 is no file. */
static inline void held_walk_line(struct held_walk *walk, const char *line) {
    char *rest = NULL;
    const uint64_t from = strtoull(line, &rest, 16);
    const uint64_t to = strtoull(rest + 1, &rest, 16);
    if (strstr(rest, "p 00000000 00:00 ") && to >> 63 == 0) {
        held_walk_range(walk, from, to);
    }
}

static inline void held_visit_huge_pages(pid_t pid, held_visitor *visit, void *context) {
    struct held_walk walk = {held_open(pid, "pagemap"),
                             open("/proc/kpageflags", O_RDONLY | O_CLOEXEC),
                             (uint64_t)sysconf(_SC_PAGESIZE),
                             UINT64_MAX,
                             0, /* Without root, every frame reads as 0. */
                             visit,
                             context};
    const int files[] = {walk.pagemap, walk.flags, held_open(pid, "maps")};
    char text[4096];
    char line[80];
    size_t used = 0;
    ssize_t length = 0;
    while (walk.flags >= 0 && (length = read(files[2], text, sizeof text)) > 0) {
        for (ssize_t index = 0; index < length; index++) {
            if (text[index] == '\n') {
                line[used] = '\0';
                held_walk_line(&walk, line);
                used = 0;
            } else if (used < sizeof line - 1) {
                line[used++] = text[index];
            }
        }
    }
    for (size_t index = 0; index < sizeof files / sizeof files[0]; index++) {
        if (files[index] >= 0) {
            close(files[index]);
        }
    }
}

struct held_tally {
    uint64_t frames_in_huge_page;
    uint64_t last;
    uint64_t unmapped;
};

static inline void held_count(uint64_t frame, void *context) {
    struct held_tally *tally = (struct held_tally *)context;
    const uint64_t run = frame / tally->frames_in_huge_page;
    tally->unmapped += run == tally->last ? 0 : tally->frames_in_huge_page;
    tally->unmapped -= tally->unmapped > 0;
    tally->last = run;
}

/* What a process holds, or this one if `pid` is 0. A process that has ended holds 0. */
static inline size_t held_bytes(pid_t pid) {
    struct held_tally tally = {held_frames_in_huge_page(), UINT64_MAX, 0};
    held_visit_huge_pages(pid, held_count, &tally);
    return held_figure(pid, "status", "RssAnon:") +
           (size_t)tally.unmapped * (size_t)sysconf(_SC_PAGESIZE);
}

/* Whether this process may see page frames. If not, held_bytes gives anonymous RSS. */
static inline bool held_is_measurable(void) {
    uint64_t entry = 0;
    const int pagemap = held_open(0, "pagemap");
    if (pagemap < 0) {
        return false;
    }
    const uintptr_t page = (uintptr_t)&entry / (uintptr_t)sysconf(_SC_PAGESIZE);
    const bool sees_frames = pread(pagemap, &entry, sizeof entry, (off_t)(page * 8)) > 0 &&
                             (entry & HELD_FRAME_MASK) != 0;
    close(pagemap);
    return sees_frames && access("/proc/kpageflags", R_OK) == 0;
}

#endif
