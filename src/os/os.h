/* All that Shale asks of an operating system.
 *
 * Unless its comment says otherwise, no function here allocates, waits for another thread, needs
 * initialisation, or changes errno or GetLastError. Any that returns a result may fail. */
#ifndef SHALE_OS_OS_H
#define SHALE_OS_OS_H

#include "base/compiler.h"

#ifndef _WIN32
#include "os/linux/libc_calls.h"
#endif

/* ---- Memory. Addresses and sizes are multiples of the page size; alignments are powers of two.
 * Tests replace this part: see os/os.c. */

#define OS_HUGE_PAGE_SIZE ((size_t)2 << 20)

/* From 4 to 64 KiB. */
INTERNAL size_t os_page_size(void);

/* Inaccessible address space, which gets no huge pages unasked. */
INTERNAL void *os_reserve(size_t size, size_t alignment);

/* Makes reserved pages accessible. They read as zero, except those that were already committed,
 * which keep their contents. The range may cross reservations that adjoin. */
INTERNAL bool os_commit(void *address, size_t size);

/* Backs one committed, aligned OS_HUGE_PAGE_SIZE range with a huge page, at once, if it can. Other
 * threads may be using the range, unless it is `untouched`. The OS must never rebuild that page
 * after a part of it is purged. */
INTERNAL void os_make_huge(void *address, bool untouched);

/* Slow: asked once, at start-up. */
INTERNAL bool os_has_huge_pages(void);

enum os_purged {
    OS_PURGE_KEPT,       /* Accessible, and the old contents may remain. */
    OS_PURGE_ZEROED,     /* Accessible, and reads as zero. */
    OS_PURGE_DECOMMITTED /* Inaccessible until it is committed again. */
};

/* Gives back the memory behind reserved pages, committed or not. */
INTERNAL enum os_purged os_purge(void *address, size_t size);

/* As os_purge, but the pages stay accessible, with undefined contents. */
INTERNAL void os_discard(void *address, size_t size);

/* Gives back any part of a reservation, address space and all. If this fails, nothing changed. */
INTERNAL bool os_unreserve(void *address, size_t size);

enum os_map_use {
    OS_MAP_SPARSE, /* May be barely touched: no huge pages. */
    OS_MAP_DENSE,  /* Will be filled: huge pages as it is touched. */
};

/* A mapping of its own, committed and zero. `growing` says that os_remap is likely to follow. */
INTERNAL void *os_map(size_t size, size_t alignment, enum os_map_use use, bool growing);

/* Resizes a whole mapping from os_map without copying. On failure the mapping is as it was. */
INTERNAL void *os_remap(void *address, size_t old_size, size_t new_size, bool may_move);

/* Ends a whole mapping from os_map, or a whole reservation that was never used. */
INTERNAL void os_unmap(void *address, size_t size);

/* ---- Threads. Thread-local pointers are in os/thread_local.h. */

/* Calls hook(argument) on this thread when it ends, unless it is already too far into ending. The
 * hook is the same in every call. May allocate. */
INTERNAL void os_thread_on_exit(void (*hook)(void *), void *argument);

/* A name for the calling thread, never 0. This and the next serve os/thread_life.h. */
INTERNAL uint64_t os_thread_identity(void);

/* True only if that thread ran to its end in this very process: not for one lost in a fork. */
INTERNAL bool os_thread_has_ended(uint64_t identity);

/* Where the thread ran a moment ago, and how many processors the process may use. */
INTERNAL unsigned os_current_cpu(void);
INTERNAL unsigned os_cpu_count(void);

/* Starts a thread that takes no signals and calls `step` every OS_BACKGROUND_MILLISECONDS until it
 * returns false. May allocate and lock. */
#define OS_BACKGROUND_MILLISECONDS 250
INTERNAL bool os_background_start(bool (*step)(void));

/* Whether a stack shows if libc holds a lock that os_background_start needs. Not in a static glibc
 * program, where libc's code cannot be told from the rest. */
INTERNAL bool os_can_tell_locking_code(void);

/* Whether the code that this address returns to may hold such a lock while it calls free. */
INTERNAL bool os_is_locking_code(uintptr_t return_address);

/* ---- The process. */

/* Call `hook` before each fork, or in the child after it, where there is such a thing. They may
 * allocate and lock. */
INTERNAL void os_before_fork(void (*hook)(void));
INTERNAL void os_on_fork_child(void (*hook)(void));

/* A fine clock that never runs backwards. */
INTERNAL uint64_t os_microseconds(void);

/* A coarse clock that never runs backwards. */
INTERNAL uint64_t os_milliseconds(void);

/* Calls visit("NAME=value", context) for each environment variable whose name begins with SHALE_.
 * The text lasts only for that call. A privileged (set-uid) process has none. */
INTERNAL void os_each_setting(void (*visit)(const char *entry, void *context), void *context);

/* The errno values that Shale reports, the same on every supported system. */
enum os_error { OS_EPERM = 1, OS_ENOENT = 2, OS_EAGAIN = 11, OS_ENOMEM = 12, OS_EINVAL = 22 };
INTERNAL void os_set_errno(enum os_error error);

INTERNAL void os_write_error(const char *text, size_t length);
INTERNAL _Noreturn void os_abort(void);

#endif
