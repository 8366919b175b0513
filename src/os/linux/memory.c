/* Memory from mmap. Nothing is mapped MAP_NORESERVE, so the kernel refuses what it would refuse
 * glibc. */
#include "os/checkers.h"
#include "os/counts.h"
#include "os/linux/system_call.h"
#include "os/tags.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define READ_WRITE (PROT_READ | PROT_WRITE | tags_protection())

#define ADVICE_COLLAPSE 25 /* MADV_COLLAPSE, from Linux 6.1. */

static long advise(void *address, size_t size, int advice) {
    return linux_call(SYS_madvise, (uintptr_t)address, size, (uintptr_t)advice, 0, 0);
}

static char *map_anywhere(size_t size, int protection) {
    const long result = linux_call(SYS_mmap, 0, size, (uintptr_t)protection,
                                   MAP_PRIVATE | MAP_ANONYMOUS, (uintptr_t)-1);
    return result < 0 ? NULL : (char *)result;
}

static bool make_accessible(void *address, size_t size) {
    return linux_call(SYS_mprotect, (uintptr_t)address, size, (uintptr_t)READ_WRITE, 0, 0) == 0;
}

/* The kernel fills the address space downwards, so keeping the highest aligned part lets one
 * reservation adjoin the last. The first try needs no spare address space. */
static char *reserve_aligned(size_t size, size_t alignment) {
    char *start = map_anywhere(size, PROT_NONE);
    if (start == NULL || (uintptr_t)start % alignment == 0)
        return start;
    os_unmap(start, size);
    const size_t spare = alignment - os_page_size();
    start = size > SIZE_MAX - spare ? NULL : map_anywhere(size + spare, PROT_NONE);
    if (start == NULL)
        return NULL;
    const size_t after = (uintptr_t)(start + spare) % alignment;
    const size_t before = spare - after;
    if (before != 0)
        os_unmap(start, before);
    if (after != 0)
        os_unmap(start + before + size, after);
    return start + before;
}

size_t os_page_size(void) {
    return getauxval(AT_PAGESZ);
}

void *os_reserve(size_t size, size_t alignment) {
    os_count(OS_CALL_MAP);
    char *const start = reserve_aligned(size, alignment);
    if (start != NULL) {
        advise(start, size, MADV_NOHUGEPAGE);
        advise(start, size, MADV_DONTDUMP);
        checker_note_mapping(start, size);
    }
    return start;
}

bool os_commit(void *address, size_t size) {
    os_count(OS_CALL_COMMIT);
    if (!make_accessible(address, size))
        return false;
    advise(address, size, MADV_DODUMP);
    return true;
}

/* Whether the administrator has set the mode to "never", which MADV_COLLAPSE would override. */
static bool huge_pages_are_forbidden(void) {
    static const char path[] = "/sys/kernel/mm/transparent_hugepage/enabled";
    const long file =
        linux_call(SYS_openat, (uintptr_t)AT_FDCWD, (uintptr_t)path, O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0)
        return false;
    char text[64] = {0};
    linux_call(SYS_read, (uintptr_t)file, (uintptr_t)text, sizeof text - 1, 0, 0);
    linux_call(SYS_close, (uintptr_t)file, 0, 0, 0, 0);
    for (const char *next = text; *next != '\0'; next++)
        if (next[0] == '[' && next[1] == 'n')
            return true;
    return false;
}

/* With larger base pages a huge page is 32 MiB or more, too coarse to be lean. */
bool os_has_huge_pages(void) {
    return os_page_size() == 4096 && !huge_pages_are_forbidden();
}

/* The range is eligible only for the moment of the fault or the collapse. The huge page stays, but
 * khugepaged cannot regrow it after a purge, and the mapping merges with its neighbours again. */
void os_make_huge(void *address, bool untouched) {
    os_count(OS_CALL_COMMIT);
    if (advise(address, OS_HUGE_PAGE_SIZE, MADV_HUGEPAGE) != 0)
        return;
    if (untouched)
        *(volatile char *)address = 0;
    advise(address, OS_HUGE_PAGE_SIZE, ADVICE_COLLAPSE);
    advise(address, OS_HUGE_PAGE_SIZE, MADV_NOHUGEPAGE);
}

/* Some emulators report success for MADV_DONTNEED and do nothing, so try it once. Threads that race
 * here store the same answer. */
static bool purging_zeroes(void) {
    enum { UNKNOWN, ZEROES, KEEPS };
    static _Atomic int answer;
    if (atomic_load_explicit(&answer, memory_order_relaxed) == UNKNOWN) {
        const size_t size = os_page_size();
        char *const page = map_anywhere(size, READ_WRITE);
        if (page == NULL)
            return false;
        *(volatile char *)page = 1;
        if (advise(page, size, MADV_DONTNEED) == 0)
            atomic_store_explicit(&answer, *(volatile char *)page == 0 ? ZEROES : KEEPS,
                                  memory_order_relaxed);
        os_unmap(page, size);
    }
    return atomic_load_explicit(&answer, memory_order_relaxed) == ZEROES;
}

enum os_purged os_purge(void *address, size_t size) {
    os_count(OS_CALL_PURGE);
    const bool accepted = advise(address, size, MADV_DONTNEED) == 0;
    return accepted && purging_zeroes() ? OS_PURGE_ZEROED : OS_PURGE_KEPT;
}

void os_discard(void *address, size_t size) {
    os_count(OS_CALL_PURGE);
    advise(address, size, MADV_DONTNEED);
}

bool os_unreserve(void *address, size_t size) {
    os_count(OS_CALL_UNMAP);
    return linux_call(SYS_munmap, (uintptr_t)address, size, 0, 0, 0) == 0;
}

void *os_map(size_t size, size_t alignment, enum os_map_use use, bool growing) {
    os_count(OS_CALL_MAP);
    (void)growing;
    char *start;
    if (alignment <= os_page_size()) {
        start = map_anywhere(size, READ_WRITE);
    } else {
        start = reserve_aligned(size, alignment);
        if (start != NULL && !make_accessible(start, size)) {
            os_unmap(start, size);
            return NULL;
        }
    }
    if (start != NULL) {
        advise(start, size, use == OS_MAP_DENSE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
        checker_note_mapping(start, size);
    }
    return start;
}

void *os_remap(void *address, size_t old_size, size_t new_size, bool may_move) {
    os_count(OS_CALL_MAP);
    const long result = linux_call(SYS_mremap, (uintptr_t)address, old_size, new_size,
                                   may_move ? MREMAP_MAYMOVE : 0, 0);
    if (result < 0)
        return NULL;
    checker_note_mapping((void *)result, new_size);
    return (void *)result;
}

/* munmap fails if it would split a mapping when the process has too many. The memory still goes. */
void os_unmap(void *address, size_t size) {
    if (!os_unreserve(address, size))
        os_discard(address, size);
}
