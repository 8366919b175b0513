/* All memory is cut from one inaccessible range, high in the address space, that crosses three
 * 4 GiB boundaries. System calls are made directly, so that no sanitizer sees them. */
#include "model_os.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GIB ((size_t)1 << 30)
#define SPACE (16 * GIB)
#define SMALL_PAGE ((size_t)4096)
#define HUGE_PAGE ((size_t)2 << 20)
#define TOO_HIGH ((uintptr_t)1 << 52)
/* The heap hashes addresses, so a replay needs the same ones. */
#define USUAL_PLACE ((uintptr_t)0x7a80 << 32)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct model model;

static struct region {
    uintptr_t start;
    uintptr_t end;
    bool is_mapping;
} regions[4096];
static size_t region_count;

static uintptr_t space;
static bool committed[SPACE / SMALL_PAGE];
static bool huge[SPACE / HUGE_PAGE];
static bool half_shared[SPACE / HUGE_PAGE];
static struct choices dice;
static size_t clock_step;

static void set_access(uintptr_t start, size_t size, bool accessible) {
    const long result =
        accessible ? syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE)
                   : syscall(SYS_mmap, start, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0L);
    CHECK("harness", result != -1);
    for (size_t offset = 0; offset < size; offset += SMALL_PAGE)
        committed[(start - space + offset) / SMALL_PAGE] = accessible;
}

static struct region *region_overlapping(uintptr_t start, uintptr_t end) {
    for (size_t index = 0; index < region_count; index++)
        if (regions[index].start < end && start < regions[index].end)
            return &regions[index];
    return NULL;
}

static void add_region(uintptr_t start, uintptr_t end, bool is_mapping) {
    CHECK("harness", region_count < COUNT_OF(regions));
    if (start == end)
        return;
    regions[region_count++] = (struct region){start, end, is_mapping};
    *(is_mapping ? &model.mapped : &model.reserved) += end - start;
}

static void remove_region(struct region *region) {
    *(region->is_mapping ? &model.mapped : &model.reserved) -= region->end - region->start;
    *region = regions[--region_count];
}

/* Purging a part of a huge page would free nothing. */
static void end_huge_pages(uintptr_t start, uintptr_t end) {
    for (uintptr_t page = start & ~(HUGE_PAGE - 1); page < end; page += HUGE_PAGE) {
        const size_t number = (page - space) / HUGE_PAGE;
        const bool whole = page >= start && page + HUGE_PAGE <= end;
        CHECK("a huge page is split first", !huge[number] || whole);
        huge[number] = false;
        half_shared[number] &= !whole;
    }
}

/* The kernel orders the last use of an address before the next. */
static void vacate(struct region *region, uintptr_t start, uintptr_t end) {
    const struct region old = *region;
    remove_region(region);
    add_region(old.start, start, old.is_mapping);
    add_region(end, old.end, old.is_mapping);
    end_huge_pages(start, end);
    set_access(start, end - start, false);
    declare_release(&space);
}

static void occupy(uintptr_t start, size_t size, bool is_mapping) {
    add_region(start, start + size, is_mapping);
    declare_acquire(&space);
}

/* Every placement begins near a 4 GiB boundary, so that ranges soon straddle one. */
static uintptr_t find_room(size_t size, size_t alignment) {
    uintptr_t start = space + 8 * GIB - 3 * HUGE_PAGE;
    bool upwards = model.placement == PLACE_UPWARDS;
    if (model.placement == PLACE_DOWNWARDS) {
        start = space + 8 * GIB + 5 * HUGE_PAGE - size;
    } else if (model.placement == PLACE_SCATTERED) {
        start = space + (1 + choose(&dice, 3)) * 4 * GIB - choose(&dice, size + 4 * HUGE_PAGE);
        upwards = choose(&dice, 2) == 0;
    }
    const size_t gap = model.placement == PLACE_SCATTERED ? model.page_size : 0;
    for (;;) {
        start = (upwards ? start + alignment - 1 : start) & ~(alignment - 1);
        CHECK("bounded address space", start > space && start + size < space + SPACE);
        const struct region *const other = region_overlapping(start - gap, start + size + gap);
        if (other == NULL)
            return start;
        start = upwards ? other->end + gap : other->start - gap - size;
    }
}

static bool refuses(enum model_call call) {
    struct model_failure *const failure = &model.failure;
    model.calls[call]++;
    const size_t seen = model.calls[failure->call];
    const bool due =
        failure->nth != 0 &&
        (failure->lasting ? seen >= failure->nth : call == failure->call && seen == failure->nth);
    const bool refused = due || (failure->one_in != 0 && choose(&dice, failure->one_in) == 0);
    model.refusals += refused;
    return refused;
}

static void check_pages(uintptr_t start, size_t size) {
    CHECK("OS contract", size != 0 && start % model.page_size == 0 && size % model.page_size == 0);
}

void model_check_reserved(const void *address, size_t size) {
    const uintptr_t start = (uintptr_t)address;
    check_pages(start, size);
    for (uintptr_t next = start; next < start + size;) {
        const struct region *const region = region_overlapping(next, next + 1);
        CHECK("OS contract", region != NULL && !region->is_mapping);
        next = region->end;
    }
}

static struct region *whole_region(uintptr_t start, size_t size) {
    struct region *const region = region_overlapping(start, start + 1);
    CHECK("OS contract", region != NULL && region->start == start && region->end == start + size);
    return region;
}

void model_check_mapping(const void *address, size_t size) {
    CHECK("OS contract", whole_region((uintptr_t)address, size)->is_mapping);
}

static void *provide(size_t size, size_t alignment, bool is_mapping) {
    check_pages(alignment, size);
    CHECK("OS contract", alignment != 0 && (alignment & (alignment - 1)) == 0);
    if (size >= MODEL_IMPOSSIBLE_SIZE)
        return NULL;
    if (refuses(is_mapping ? CALL_MAP : CALL_RESERVE)) {
        if (!model.failure.too_high || is_mapping)
            return NULL;
        add_region(TOO_HIGH, TOO_HIGH + size, false);
        return (void *)TOO_HIGH;
    }
    const uintptr_t start = find_room(size, alignment);
    occupy(start, size, is_mapping);
    if (is_mapping || model.reserving_commits)
        set_access(start, size, true);
    return (void *)start;
}

/* Most seeds get a system like Linux or like Windows, and the rest any mixture. */
static void choose_system(void) {
    const size_t system = choose(&dice, 4);
    model.page_size = SMALL_PAGE << (choose(&dice, 2) == 0 ? 0 : 2 + 2 * choose(&dice, 2));
    model.reserving_commits = choose(&dice, 2) == 0;
    model.purged = (enum model_purged)choose(&dice, 4);
    model.can_unreserve = system != 3 || choose(&dice, 4) != 0;
    if (system == 0) {
        model.reserving_commits = true;
        model.purged = PURGE_ZEROES;
    } else if (system == 1) {
        model.page_size = SMALL_PAGE;
        model.reserving_commits = false;
        model.purged = PURGE_DECOMMITS;
    } else if (system == 2) {
        model.page_size = SMALL_PAGE;
        model.reserving_commits = true;
        model.purged = PURGE_ZEROES;
    }
    if (model.page_size < (size_t)sysconf(_SC_PAGESIZE))
        model.page_size = (size_t)sysconf(_SC_PAGESIZE);
}

void model_start(uint64_t seed) {
    const long start =
        syscall(SYS_mmap, USUAL_PLACE, SPACE + 4 * GIB, PROT_NONE, ANONYMOUS, -1, 0L);
    CHECK("harness", start != -1);
    space = ((uintptr_t)start + 4 * GIB - 1) & ~(4 * GIB - 1);
    prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
    dice = seeded(seed, 100);
    choose_system();
    model.microseconds = 1000000;
    clock_step = (size_t)1 << choose(&dice, 16);
    model.placement = choose(&dice, 3);
    model.foreign = (char *)find_room(model.page_size, model.page_size);
    add_region((uintptr_t)model.foreign, (uintptr_t)model.foreign + model.page_size, true);
    model.mapped = 0;
}

uint64_t model_read_clock(void) {
    return model.microseconds += choose(&dice, clock_step);
}

void *model_reserve(size_t size) {
    CHECK("OS contract", size % HUGE_PAGE == 0);
    return provide(size, HUGE_PAGE, false);
}

void *model_map(size_t size, size_t alignment) {
    return provide(size, alignment, true);
}

bool model_commit(void *address, size_t size) {
    model_check_reserved(address, size);
    if (refuses(CALL_COMMIT))
        return false;
    set_access((uintptr_t)address, size, true);
    return true;
}

bool model_make_huge(void *address, size_t size) {
    model_check_reserved(address, size);
    CHECK("OS contract",
          ((uintptr_t)address | size) % HUGE_PAGE == 0 && model_is_committed(address, size));
    if (refuses(CALL_HUGE))
        return false;
    for (char *page = address; page < (char *)address + size; page += HUGE_PAGE) {
        for (size_t offset = 0; offset < HUGE_PAGE; offset += SMALL_PAGE)
            declare_write(page + offset);
        *page = 0;
        huge[((uintptr_t)page - space) / HUGE_PAGE] = true;
    }
    return true;
}

/* A repair covers a whole page, which need no longer be the heap's. */
void model_split_huge(void *address, size_t size) {
    const size_t offset = (uintptr_t)address - space;
    check_pages((uintptr_t)address, size);
    CHECK("OS contract", offset < SPACE && offset % HUGE_PAGE + size <= HUGE_PAGE);
    if (size == HUGE_PAGE) {
        half_shared[offset / HUGE_PAGE] = false;
        return;
    }
    const struct region *const region = region_overlapping(space + offset, space + offset + 1);
    CHECK("OS contract", region != NULL && space + offset + size <= region->end);
    huge[offset / HUGE_PAGE] = false;
}

void model_fork(void) {
    for (size_t page = 0; page < COUNT_OF(huge); page++)
        if (huge[page])
            half_shared[page] = true;
}

bool model_has_half_shared_pages(void) {
    for (size_t page = 0; page < COUNT_OF(half_shared); page++)
        if (half_shared[page])
            return true;
    return false;
}

enum model_purged model_purge(void *address, size_t size) {
    model_check_reserved(address, size);
    end_huge_pages((uintptr_t)address, (uintptr_t)address + size);
    enum model_purged outcome = refuses(CALL_PURGE) ? PURGE_KEEPS : model.purged;
    if (outcome == PURGE_VARIES)
        outcome = (enum model_purged)choose(&dice, 3);
    if (outcome == PURGE_DECOMMITS)
        set_access((uintptr_t)address, size, false);
    else if (outcome == PURGE_ZEROES)
        syscall(SYS_madvise, address, size, MADV_DONTNEED);
    model.has_kept |= outcome == PURGE_KEEPS;
    return outcome;
}

void model_discard(void *address, size_t size) {
    check_pages((uintptr_t)address, size);
    CHECK("OS contract", model_is_committed(address, size));
    for (size_t offset = 0; offset < size; offset += SMALL_PAGE)
        declare_write((char *)address + offset);
    end_huge_pages((uintptr_t)address, (uintptr_t)address + size);
    if (model.purged == PURGE_KEEPS)
        model.has_kept = true;
    else
        syscall(SYS_madvise, address, size, MADV_DONTNEED);
}

bool model_unreserve(void *address, size_t size) {
    const uintptr_t start = (uintptr_t)address;
    model_check_reserved(address, size);
    CHECK("OS contract", model.can_unreserve);
    if (refuses(CALL_UNRESERVE))
        return false;
    for (struct region *region; (region = region_overlapping(start, start + size)) != NULL;)
        vacate(region, region->start > start ? region->start : start,
               region->end < start + size ? region->end : start + size);
    return true;
}

void model_unmap(void *address, size_t size) {
    struct region *const region = whole_region((uintptr_t)address, size);
    if (region->start == TOO_HIGH)
        remove_region(region);
    else
        vacate(region, region->start, region->end);
}

bool model_forget_advice(void *address, size_t size) {
    model_check_mapping(address, size);
    return choose(&dice, 8) != 0;
}

/* The kernel moves one of its own mappings at a time, and a range may have become several. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void move_pages(uintptr_t from, uintptr_t to, size_t size) {
    if (syscall(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != -1)
        return;
    CHECK("harness", size > model.page_size);
    const size_t half = size / model.page_size / 2 * model.page_size;
    move_pages(from, to, half);
    move_pages(from + half, to + half, size - half);
}

void *model_remap(void *address, size_t old_size, size_t new_size, bool may_move) {
    const uintptr_t old = (uintptr_t)address;
    struct region *const region = whole_region(old, old_size);
    check_pages(old, new_size);
    CHECK("OS contract", region->is_mapping);
    if (new_size >= MODEL_IMPOSSIBLE_SIZE || refuses(CALL_REMAP))
        return NULL;
    if (new_size <= old_size) {
        if (new_size < old_size)
            vacate(region, old + new_size, old + old_size);
        return address;
    }
    uintptr_t start = old;
    if (region_overlapping(old + old_size, old + new_size) == NULL) {
        remove_region(region);
    } else if (may_move) {
        start = find_room(new_size, model.page_size);
        move_pages(old, start, old_size);
        vacate(region, old, old + old_size);
    } else {
        return NULL;
    }
    occupy(start, new_size, true);
    set_access(start, new_size, true);
    return (void *)start;
}

bool model_is_committed(const void *address, size_t size) {
    const size_t first = (uintptr_t)address - space;
    if (first >= SPACE || size > SPACE - first)
        return false;
    for (size_t page = first / SMALL_PAGE; page * SMALL_PAGE < first + size; page++)
        if (!committed[page])
            return false;
    return true;
}

bool model_is_huge(const void *address) {
    return huge[((uintptr_t)address - space) / HUGE_PAGE];
}

/* A machine with larger pages cannot tell, and says that none has. */
void model_find_touched(const void *address, uint8_t *touched) {
    if (sysconf(_SC_PAGESIZE) == SMALL_PAGE)
        CHECK("harness", syscall(SYS_mincore, address, HUGE_PAGE, touched) == 0);
    else
        for (size_t page = 0; page < HUGE_PAGE / SMALL_PAGE; page++)
            touched[page] = 0;
}

size_t model_resident(void) {
    size_t resident = 0;
    for (const struct region *region = regions; region < regions + region_count; region++) {
        for (uintptr_t start = region->start; start < region->end && start < TOO_HIGH;
             start += HUGE_PAGE) {
            uint8_t touched[HUGE_PAGE / SMALL_PAGE];
            model_find_touched((void *)start, touched);
            for (size_t page = 0;
                 page < COUNT_OF(touched) && start + page * SMALL_PAGE < region->end; page++)
                resident += (touched[page] & 1U) * SMALL_PAGE;
        }
    }
    return resident;
}
