#include "workload.h"

#include "model_os.h"
#include "scheduler.h"
#include "shale.h"
#include "subject.h"

#include <errno.h>
#include <string.h>

#define UNTOUCHED_ERRNO EDOM
#define HOOK_SLOT                                                                                  \
    32 /* The first of one for each thread, beyond the slots of a hooked workload.                 \
        */

const struct workload mixed_workload = {.slots = 96,
                                        .burst = 24,
                                        .fill = 16,
                                        .empty = 14,
                                        .resize = 14,
                                        .trim = 2,
                                        .exhaust = 1,
                                        .wait = 1,
                                        .ask_owner = 1,
                                        .configure = 1,
                                        .fork = 1,
                                        .read_clock = 1};

static struct slot {
    enum { EMPTY, BUSY, FULL } state;
    struct live_block block; /* Set only while the program owns it. */
    size_t requested;
    uint64_t stamp;
    bool watched;
} slots[SLOT_LIMIT];
static size_t slots_used;
static uint64_t stamps;
static bool limited;
static size_t fixed_limit;

/* A block is stamped at these offsets, which thin out as it grows, and in its last word. */
static size_t next_offset(size_t offset) {
    if (offset < 4 * KIB)
        return offset < 256 ? offset + 8 : 4 * KIB;
    return offset + (offset < 64 * KIB ? 4 * KIB : offset < MIB ? 64 * KIB : MIB);
}

static uint64_t *word_at(const struct slot *slot, size_t offset) {
    uint64_t *const word = (uint64_t *)(slot->block.start + offset);
    if (offset % (4 * KIB) == 0)
        declare_write(word);
    return word;
}

static void check_stamps(const struct slot *slot, size_t size) {
    for (size_t offset = 0; offset + 8 <= size; offset = next_offset(offset))
        CHECK("contents intact", *word_at(slot, offset) == slot->stamp + offset);
}

static void check_contents(const struct slot *slot) {
    const size_t last = slot->block.size - 8;
    check_stamps(slot, slot->block.size);
    CHECK("contents intact", *word_at(slot, last) == slot->stamp + last);
}

static void write_stamps(struct slot *slot) {
    const size_t last = slot->block.size - 8;
    slot->stamp = scramble(++stamps);
    for (size_t offset = 0; offset < last; offset = next_offset(offset))
        *word_at(slot, offset) = slot->stamp + offset;
    *word_at(slot, last) = slot->stamp + last;
}

static bool claim(struct slot *slot, unsigned state) {
    if (slot->state != state)
        return false;
    slot->state = BUSY;
    if (state == FULL)
        declare_acquire(slot);
    if (slot >= slots + slots_used)
        slots_used = (size_t)(slot - slots) + 1;
    return true;
}

static void enter_block(struct slot *slot, unsigned char *start, size_t size, size_t alignment) {
    const size_t usable = shale_usable_size(start);
    CHECK("alignment", (uintptr_t)start % 16 == 0 && (uintptr_t)start % alignment == 0);
    CHECK("usable size", usable >= size && usable >= 16 && usable % 8 == 0);
    for (const struct slot *other = slots; other < slots + slots_used; other++)
        CHECK("no block handed out twice", other->block.start == NULL ||
                                               other->block.start >= start + usable ||
                                               other->block.start + other->block.size <= start);
    CHECK("no released memory", model_is_committed(start, usable));
    slot->block = (struct live_block){start, usable};
    slot->requested = size;
}

static void publish(struct slot *slot) {
    write_stamps(slot);
    declare_release(slot);
    slot->state = FULL;
}

static void *withdraw_block(struct slot *slot) {
    void *const start = slot->block.start;
    check_contents(slot);
    if (slot->watched)
        subject_end_watch(start);
    slot->watched = false;
    slot->block.start = NULL;
    return start;
}

static void check_failure(int error, size_t refusals_before) {
    CHECK("no needless failure", limited || model.refusals != refusals_before);
    CHECK("ENOMEM", error == ENOMEM);
}

/* The hardened mode gives no byte more than was asked for, and stamps need whole words. */
static size_t stampable(size_t size) {
    return !subject_is_hardened() ? size : size < 16 ? 16 : (size + 7) / 8 * 8;
}

enum way {
    BY_MALLOC,
    BY_CALLOC,
    BY_REALLOC,
    BY_ALIGNED_ALLOC,
    BY_ALIGNED_CALLOC,
    BY_POSIX_MEMALIGN,
    WAYS
};

static void *call_allocator(enum way way, size_t size, size_t alignment) {
    void *block = NULL;
    switch (way) {
    case BY_MALLOC:
        return shale_malloc(size);
    case BY_CALLOC:
        return size % 4 == 0 ? shale_calloc(size / 4, 4) : shale_calloc(1, size);
    case BY_REALLOC:
        return shale_realloc(NULL, size);
    case BY_ALIGNED_ALLOC:
        return shale_aligned_alloc(alignment, size);
    case BY_ALIGNED_CALLOC:
        return shale_aligned_calloc(alignment, 1, size);
    default:
        *scheduler_errno() = shale_posix_memalign(&block, alignment, size);
        return block;
    }
}

static void fill_slot(struct slot *slot, enum way way, size_t size, size_t alignment) {
    if (!claim(slot, EMPTY))
        return;
    const size_t refusals = model.refusals;
    *scheduler_errno() = 0;
    unsigned char *const start = call_allocator(way, size, alignment);
    if (start == NULL) {
        check_failure(*scheduler_errno(), refusals);
        slot->state = EMPTY;
        return;
    }
    enter_block(slot, start, size, way >= BY_ALIGNED_ALLOC ? alignment : 1);
    verify_just_allocated(start, slot->block.size);
    const bool zeroed = way == BY_CALLOC || way == BY_ALIGNED_CALLOC;
    for (size_t offset = 0; zeroed && offset + 8 <= size; offset = next_offset(offset))
        CHECK("calloc gives zeroes", *word_at(slot, offset) == 0);
    publish(slot);
}

static void empty_slot(struct slot *slot) {
    if (!claim(slot, FULL))
        return;
    *scheduler_errno() = UNTOUCHED_ERRNO;
    void *const block = withdraw_block(slot);
    /* A mark makes free search other threads' bins, which is a race by design. */
    if (slot->stamp % 29 == 0 && !subject_is_hardened() && __tsan_acquire == NULL)
        subject_forge_free_mark(block);
    if (slot->stamp % 4 == 0)
        shale_free_sized(block, slot->requested);
    else
        shale_free(block);
    CHECK("free keeps errno", *scheduler_errno() == UNTOUCHED_ERRNO);
    if (scheduler_thread() == 0)
        verify_just_freed(block);
    slot->state = EMPTY;
}

static void resize_slot(struct slot *slot, size_t size, bool in_place) {
    if (!claim(slot, FULL))
        return;
    const size_t refusals = model.refusals;
    const size_t old_size = slot->block.size;
    void *const old = withdraw_block(slot);
    *scheduler_errno() = 0;
    void *const resized = !in_place                 ? shale_realloc(old, size)
                          : shale_resize(old, size) ? old
                                                    : NULL;
    if (resized == NULL) {
        if (in_place)
            CHECK("no needless failure", size > old_size || subject_is_hardened());
        else
            check_failure(*scheduler_errno(), refusals);
        enter_block(slot, old, slot->requested, 1);
        CHECK("usable size", slot->block.size == old_size);
        check_contents(slot);
    } else {
        enter_block(slot, resized, size, 1);
        check_stamps(slot, size < old_size ? size : old_size);
    }
    publish(slot);
}

/* Sizes near powers of two and their eighths are the edges of classes, units and mappings. */
static size_t choose_size(const struct workload *workload, struct choices *choices) {
    size_t count = 0;
    while (count < COUNT_OF(workload->sizes) && workload->sizes[count] != 0)
        count++;
    if (count != 0)
        return workload->sizes[choose(choices, count)];
    const size_t usual = choose(choices, 4) == 0 ? 27 : 18;
    const size_t power =
        (size_t)1 << choose(choices, workload->magnitudes != 0 ? workload->magnitudes : usual);
    return power + power / 8 * choose(choices, 8) + choose(choices, 3) - 1;
}

static void fill_slots(const struct workload *workload, struct choices *choices) {
    const size_t first = choose(choices, workload->slots);
    const size_t size = choose_size(workload, choices);
    const enum way way = workload->always_aligned ? BY_ALIGNED_ALLOC : choose(choices, WAYS);
    size_t alignment = workload->alignment != 0 ? workload->alignment : 8;
    if (workload->sizes[0] == 0 && workload->magnitudes == 0)
        alignment <<= choose(choices, choose(choices, 4) == 0 ? 21 : 11);
    const size_t count = size > MIB ? 1 : 1 + choose(choices, workload->burst);
    for (size_t next = first; next < first + count; next++)
        fill_slot(&slots[next % workload->slots], way, stampable(size), alignment);
}

static void empty_slots(const struct workload *workload, struct choices *choices) {
    const size_t first = choose(choices, workload->slots);
    const size_t stride = 1 + choose(choices, 2);
    for (size_t left = 1 + choose(choices, workload->burst); left > 0; left--)
        empty_slot(&slots[(first + left * stride) % workload->slots]);
}

static void resize_a_slot(const struct workload *workload, struct choices *choices) {
    struct slot *const slot = &slots[choose(choices, workload->slots)];
    const size_t old = slot->requested;
    const size_t size = choose(choices, 3) == 0 && old < 80 * MIB
                            ? old + old / 8 * choose(choices, 6)
                            : choose_size(workload, choices);
    resize_slot(slot, stampable(size == 0 ? 1 : size), choose(choices, 4) == 0);
}

/* A request that fails makes the heap unmap all that it can. */
static void exhaust(void) {
    CHECK("ENOMEM", shale_malloc(MODEL_IMPOSSIBLE_SIZE) == NULL && *scheduler_errno() == ENOMEM);
}

static void ask_owner(struct slot *slot) {
    CHECK("ownership", !shale_owns(model.foreign));
    if (!claim(slot, FULL))
        return;
    CHECK("usable size", shale_good_size(slot->requested) >= slot->requested);
    CHECK("ownership", shale_owns(slot->block.start));
    CHECK("ownership", shale_owns(slot->block.start + slot->block.size - 1));
    publish(slot);
}

static void watch_slot(struct slot *slot) {
    subject_take_pick(3);
    if (!claim(slot, FULL))
        return;
    if (slot->watched)
        subject_end_watch(slot->block.start);
    slot->watched = !slot->watched && subject_begin_watch(slot->block.start);
    publish(slot);
}

static void configure(struct choices *choices) {
    static const char *const settings[][2] = {
        {"SHALE_RETAIN", "0"},        {"SHALE_RETAIN", "1M"},        {"SHALE_RETAIN", "auto"},
        {"SHALE_RETAIN", "64M"},      {"SHALE_HUGE_PAGES", "never"}, {"SHALE_HUGE_PAGES", "always"},
        {"SHALE_HUGE_PAGES", "auto"}, {"SHALE_LIMIT", "0"},          {"SHALE_LIMIT", "6M"},
        {"SHALE_LIMIT", "6%"}};
    /* With threads, a failure could not be matched with the limit of its time. */
    const size_t which = choose(choices, COUNT_OF(settings) - (scheduler_thread() == 0 ? 0 : 3));
    CHECK("settings", shale_configure(settings[which][0], settings[which][1]) == 0);
    if (which >= COUNT_OF(settings) - 3)
        limited = which != COUNT_OF(settings) - 3;
    model.has_had_limit |= limited;
}

/* As the parent sees it. */
static void fork_process(void) {
    model_fork();
    subject_prepare_fork();
}

/* No reading may be below one that had been returned when it began. */
static void read_clock(struct choices *choices) {
    static uint64_t highest;
    if (choose(choices, 4) == 0)
        model.microseconds -= choose(choices, model.microseconds / 8);
    const uint64_t before = highest;
    const uint64_t now = subject_microseconds();
    CHECK("the clock is steady", now >= before);
    if (now > highest)
        highest = now;
}

static void use_records(struct choices *choices, bool sharded) {
    static bool taken[64];
    uint32_t held[3];
    const size_t count = 1 + choose(choices, COUNT_OF(held));
    for (size_t next = 0; next < count; next++) {
        held[next] = subject_take_record(sharded);
        CHECK("no record lost", held[next] < COUNT_OF(taken));
        CHECK("no record handed out twice", !taken[held[next]]);
        taken[held[next]] = true;
    }
    for (size_t next = 0; next < count; next++) {
        taken[held[next]] = false;
        subject_give_record(held[next], sharded);
    }
}

static void allocate_in_hook(void) {
    static const size_t sizes[] = {48, 5000, 40 * KIB, 300 * KIB};
    static size_t calls;
    static unsigned depths[THREAD_LIMIT];
    CHECK("a hook does not recur without end", ++depths[scheduler_thread()] < 4);
    struct slot *const slot = &slots[HOOK_SLOT + scheduler_thread()];
    fill_slot(slot, BY_MALLOC, sizes[calls++ % COUNT_OF(sizes)], 1);
    empty_slot(slot);
    depths[scheduler_thread()]--;
}

static shale_arena *arena;
static struct live_block arena_blocks[512];
static size_t arena_count;

static void use_arena(size_t size) {
    const shale_arena_cursor *const cursor = shale_arena_local(arena);
    unsigned char *const start = shale_arena_alloc(arena, size, 8);
    CHECK("no needless failure", start != NULL);
    CHECK("a thread keeps its cursor", shale_arena_local(arena) == cursor);
    for (const struct live_block *other = arena_blocks; other < arena_blocks + arena_count; other++)
        CHECK("no block handed out twice",
              other->start >= start + size || other->start + other->size <= start);
    CHECK("no released memory", model_is_committed(start, size));
    CHECK("harness", arena_count < COUNT_OF(arena_blocks));
    arena_blocks[arena_count++] = (struct live_block){start, size};
}

static shale_statistics read_statistics(void) {
    shale_statistics statistics;
    shale_stats(&statistics, sizeof statistics);
    return statistics;
}

void workload_begin(const struct workload *workload) {
    if (workload->settings[0] != NULL) {
        CHECK("settings", shale_configure(workload->settings[0], workload->settings[1]) == 0);
        limited = model.has_had_limit = strcmp(workload->settings[0], "SHALE_LIMIT") == 0;
    }
    if (workload->limit != 0) {
        char text[32];
        snprintf(text, sizeof text, "%zu", workload->limit);
        CHECK("settings", shale_configure("SHALE_LIMIT", text) == 0);
        fixed_limit = workload->limit;
        limited = model.has_had_limit = true;
    }
    model.hook = workload->hooked ? allocate_in_hook : NULL;
    model.failure.one_in = workload->refuse_one_in;
    if (workload->use_arena != 0)
        CHECK("no needless failure", (arena = shale_arena_create()) != NULL);
}

/* Takes `weight` off the roll, and says whether that used it up. */
static bool falls_in(size_t *roll, unsigned weight) {
    const bool inside = *roll < weight;
    *roll -= weight;
    return inside;
}

void workload_act(const struct workload *workload, struct choices *choices) {
    size_t roll =
        choose(choices, workload->fill + workload->empty + workload->resize + workload->trim +
                            workload->exhaust + workload->wait + workload->ask_owner +
                            workload->configure + workload->watch + workload->fork +
                            workload->read_clock + workload->read_statistics + workload->use_arena +
                            workload->use_records + workload->use_shards);
    if (falls_in(&roll, workload->fill))
        fill_slots(workload, choices);
    else if (falls_in(&roll, workload->empty))
        empty_slots(workload, choices);
    else if (falls_in(&roll, workload->resize))
        resize_a_slot(workload, choices);
    else if (falls_in(&roll, workload->trim))
        shale_trim();
    else if (falls_in(&roll, workload->exhaust))
        exhaust();
    else if (falls_in(&roll, workload->wait))
        model.microseconds += choose(choices, (size_t)1024 << choose(choices, 17));
    else if (falls_in(&roll, workload->ask_owner))
        ask_owner(&slots[choose(choices, workload->slots)]);
    else if (falls_in(&roll, workload->configure))
        configure(choices);
    else if (falls_in(&roll, workload->watch))
        watch_slot(&slots[choose(choices, workload->slots)]);
    else if (falls_in(&roll, workload->fork))
        fork_process();
    else if (falls_in(&roll, workload->read_clock))
        read_clock(choices);
    else if (falls_in(&roll, workload->read_statistics))
        CHECK("statistics", read_statistics().live_bytes < MODEL_IMPOSSIBLE_SIZE);
    else if (falls_in(&roll, workload->use_arena))
        use_arena(choose_size(workload, choices));
    else
        use_records(choices, falls_in(&roll, workload->use_shards));
}

void workload_verify(void) {
    static struct live_block live[SLOT_LIMIT];
    size_t count = 0;
    shale_arena_destroy(arena);
    arena = NULL;
    for (const struct slot *slot = slots; slot < slots + slots_used; slot++) {
        if (slot->state == FULL) {
            check_contents(slot);
            if (slot->watched)
                verify_watched(slot->block.start);
            live[count++] = slot->block;
        }
    }
    CHECK("the limit holds", fixed_limit == 0 || read_statistics().peak_bytes <= fixed_limit);
    /* Blocks in quarantine are in no list. They are accounted for when the heap is emptied. */
    if (subject_is_hardened())
        return;
    verify_heap(live, count);
}

void workload_finish(bool whole) {
    model.failure = (struct model_failure){0};
    model.hook = NULL;
    limited = false;
    CHECK("settings", shale_configure("SHALE_LIMIT", "0") == 0);
    if (whole && model_has_half_shared_pages()) {
        shale_trim();
        CHECK("huge pages are repaired", !model_has_half_shared_pages());
    }
    verify_clock_goes_on();
    struct slot *spare = slots;
    while (spare->state == BUSY)
        spare++;
    static const size_t sizes[] = {16, 5000, 100 * KIB, 3 * MIB};
    for (size_t next = 0; next < COUNT_OF(sizes); next++) {
        empty_slot(spare);
        fill_slot(spare, BY_ALIGNED_ALLOC, sizes[next], sizes[next] > MIB ? 4 * MIB : 16);
        CHECK("recovery", spare->state == FULL);
    }
    for (struct slot *slot = slots; slot < slots + slots_used; slot++)
        empty_slot(slot);
    exhaust();
    if (whole)
        verify_heap_is_empty();
}
