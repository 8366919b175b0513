#include "family.h"

#include "../programs/held.h"
#include "fields.h"

#include "cli/message.h"

enum { MOST_MEMBERS = 1024 };

/* The frames that the members map from huge pages. */
struct frames {
    uint64_t *numbers;
    size_t count;
    size_t capacity;
};

static void add_frame(uint64_t frame, void *context) {
    struct frames *frames = context;
    if (frames->count == frames->capacity) {
        frames->capacity = 2 * frames->capacity + 4096;
        frames->numbers = reallocarray(frames->numbers, frames->capacity, sizeof frame);
        if (!frames->numbers) {
            fail(EXIT_FAILURE, "out of memory");
        }
    }
    frames->numbers[frames->count++] = frame;
}

static int compare_frames(const void *first, const void *second) {
    const uint64_t left = *(const uint64_t *)first;
    const uint64_t right = *(const uint64_t *)second;
    return (left > right) - (left < right);
}

/* The parts of those huge pages that no member maps. */
static size_t unmapped_bytes(const struct frames *frames) {
    struct held_tally tally = {held_frames_in_huge_page(), UINT64_MAX, 0};
    if (frames->count > 0) {
        qsort(frames->numbers, frames->count, sizeof *frames->numbers, compare_frames);
    }
    for (size_t index = 0; index < frames->count; index++) {
        if (index == 0 || frames->numbers[index] != frames->numbers[index - 1]) {
            held_count(frames->numbers[index], &tally);
        }
    }
    return (size_t)tally.unmapped * (size_t)sysconf(_SC_PAGESIZE);
}

/* Appends the children that the process's first thread made. */
static size_t add_children(pid_t parent, pid_t *members, size_t count) {
    char name[32];
    char text[4096];
    (void)snprintf(name, sizeof name, "task/%d/children", (int)parent);
    const int file = held_open(parent, name);
    if (file < 0) {
        return count;
    }
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    char *rest = text;
    for (long child = 0; (child = strtol(rest, &rest, 10)) > 0;) {
        require_room(count, MOST_MEMBERS, "processes");
        members[count++] = (pid_t)child;
    }
    return count;
}

size_t family_held_bytes(pid_t parent) {
    pid_t members[MOST_MEMBERS] = {parent};
    size_t count = 1;
    for (size_t index = 0; index < count; index++) {
        count = add_children(members[index], members, count);
    }
    if (count == 1) {
        return held_bytes(parent);
    }
    struct frames frames = {0};
    size_t bytes = 0;
    for (size_t index = 0; index < count; index++) {
        bytes += held_figure(members[index], "smaps_rollup", "Pss_Anon:");
        held_visit_huge_pages(members[index], add_frame, &frames);
    }
    bytes += unmapped_bytes(&frames);
    free(frames.numbers);
    return bytes;
}
