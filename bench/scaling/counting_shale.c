/* libshale.so's own source, on a simulated machine. It is compiled with -fsanitize=thread, so that
 * every load and store calls hooks.c. */
#define SHALE_OVERRIDE
#define SHALE_PRELOAD
#define SHALE_ONE_UNIT

#include "counts.h"

#include "os/linux/libc_calls.h"

#include <sys/mman.h>

#define munmap(address, size) (int)counted_system_call(SYS_munmap, (uintptr_t)(address), size, 0L, 0L, 0L, 0L)
#define madvise(address, size, advice)                                                             \
    (int)counted_system_call(SYS_madvise, (uintptr_t)(address), size, (long)(advice), 0L, 0L, 0L)
#define mremap(address, old_size, size, flags)                                                     \
    (void *)counted_system_call(SYS_mremap, (uintptr_t)(address), old_size, size, (long)(flags), 0L, 0L)

#undef syscall
#undef sched_getcpu
#define syscall counted_system_call
#define sched_getcpu simulated_cpu

#include "override/preload.c" /* NOLINT(bugprone-suspicious-include) */

bool is_in_own_cache(const volatile void *address) {
    return (uintptr_t)address - (uintptr_t)fast_cache_get() < sizeof(struct cache);
}

bool is_in_heap(const volatile void *address) {
    return heap_owns((const void *)(uintptr_t)address);
}
