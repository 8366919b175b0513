/* Memory from mmap. Nothing is mapped MAP_NORESERVE, so the kernel refuses what it would refuse
 * glibc. */
#include "os/checkers.h"
#include "os/counts.h"
#include "os/linux/system_call.h"
#include "os/tags.h"
#include "os/thread_word.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#define READ_WRITE (PROT_READ | PROT_WRITE | tags_protection())

#define ADVICE_COLD 20 /* MADV_COLD, from Linux 5.4. */

static long advise(void *address, size_t size, int advice) {
    return linux_call(SYS_madvise, (uintptr_t)address, size, (uintptr_t)advice, 0, 0);
}

/* Whatever makes pages go is a call of libc's function by its plain name, which hooks can hear. */
#define HEARD(result, call)                                                                        \
    const int saved_errno = errno;                                                                 \
    const bool was_in_hook = os_set_in_hook(true);                                                 \
    result = (call);                                                                               \
    os_set_in_hook(was_in_hook);                                                                   \
    errno = saved_errno

static bool drop_pages(void *address, size_t size) {
    os_count(OS_CALL_PURGE);
    HEARD(const int result, madvise(address, size, MADV_DONTNEED));
    return result == 0;
}

/* For address space that has never been used, of which no hook need hear. */
static void unmap_unused(void *address, size_t size) {
    linux_call(SYS_munmap, (uintptr_t)address, size, 0, 0, 0);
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
static char *map_aligned(size_t size, size_t alignment) {
    char *start = map_anywhere(size, READ_WRITE);
    if (start == NULL || (uintptr_t)start % alignment == 0)
        return start;
    unmap_unused(start, size);
    const size_t spare = alignment - os_page_size();
    start = size > SIZE_MAX - spare ? NULL : map_anywhere(size + spare, PROT_NONE);
    if (start == NULL)
        return NULL;
    const size_t after = (uintptr_t)(start + spare) % alignment;
    const size_t before = spare - after;
    if (before != 0)
        unmap_unused(start, before);
    if (after != 0)
        unmap_unused(start + before + size, after);
    if (make_accessible(start + before, size))
        return start + before;
    unmap_unused(start + before, size);
    return NULL;
}

size_t os_page_size(void) {
    return getauxval(AT_PAGESZ);
}

/* Accessible at once: a commit would be one more call under the kernel's lock. */
void *os_reserve(size_t size, bool *committed) {
    *committed = true;
    return os_map(size, OS_HUGE_PAGE_SIZE, OS_MAP_SPARSE, false);
}

bool os_commit(void *address, size_t size) {
    os_count(OS_CALL_COMMIT);
    return make_accessible(address, size);
}

/* The range is eligible only for the moment of the faults, which obey the administrator's settings.
 * The huge pages stay, but khugepaged cannot regrow them after a purge, and the mapping merges with
 * its neighbours again. */
bool os_make_huge(void *address, size_t size) {
    os_count(OS_CALL_COMMIT);
    if (advise(address, size, MADV_HUGEPAGE) != 0)
        return false;
    for (size_t offset = 0; offset < size; offset += OS_HUGE_PAGE_SIZE)
        ((volatile char *)address)[offset] = 0;
    advise(address, size, MADV_NOHUGEPAGE);
    return true;
}

/* With larger base pages a huge page is 32 MiB or more, too coarse to be lean. */
bool os_has_huge_pages(void) {
    return os_page_size() == 4096;
}

void os_split_huge(void *address, size_t size) {
    os_count(OS_CALL_PURGE);
    advise(address, size, ADVICE_COLD);
}

void os_forbid_huge(void *address, size_t size) {
    os_count(OS_CALL_PURGE);
    advise(address, size, MADV_NOHUGEPAGE);
}

/* Some emulators report success for MADV_DONTNEED and do nothing, so the first purge is watched.
 * Threads that race here store the same answer. */
enum os_purged os_purge(void *address, size_t size) {
    enum { UNKNOWN, ZEROES, KEEPS };
    static _Atomic int answer;
    int known = atomic_load_explicit(&answer, memory_order_relaxed);
    volatile char *const probe = address;
    if (known == UNKNOWN)
        *probe = 1;
    if (!drop_pages(address, size))
        return OS_PURGE_KEPT;
    if (known == UNKNOWN) {
        known = *probe == 0 ? ZEROES : KEEPS;
        atomic_store_explicit(&answer, known, memory_order_relaxed);
        os_discard(address, os_page_size());
    }
    return known == ZEROES ? OS_PURGE_ZEROED : OS_PURGE_KEPT;
}

bool os_zero(void *address, size_t size) {
    return os_purge(address, size) == OS_PURGE_ZEROED;
}

void os_discard(void *address, size_t size) {
    (void)drop_pages(address, size);
}

bool os_unreserve(void *address, size_t size) {
    os_count(OS_CALL_UNMAP);
    HEARD(const int result, munmap(address, size));
    return result == 0;
}

void *os_map(size_t size, size_t alignment, enum os_map_use use, bool growing) {
    os_count(OS_CALL_MAP);
    (void)growing;
    char *const start = map_aligned(size, alignment);
    if (start != NULL) {
        advise(start, size, use == OS_MAP_DENSE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
        checker_note_mapping(start, size);
    }
    return start;
}

void *os_remap(void *address, size_t old_size, size_t new_size, bool may_move) {
    os_count(OS_CALL_MAP);
    HEARD(void *const result, mremap(address, old_size, new_size, may_move ? MREMAP_MAYMOVE : 0));
    if (result == MAP_FAILED)
        return NULL;
    checker_note_mapping(result, new_size);
    return result;
}

/* munmap fails if it would split a mapping when the process has too many. The memory still goes. */
void os_unmap(void *address, size_t size) {
    if (!os_unreserve(address, size))
        os_discard(address, size);
}
