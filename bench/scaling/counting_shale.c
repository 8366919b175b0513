/* libshale.so's own source, on a simulated machine. It is compiled with -fsanitize=thread, so that
 * every load and store calls hooks.c. */
#define SHALE_OVERRIDE
#define SHALE_PRELOAD
#define SHALE_ONE_UNIT

#include "counts.h"

#include "os/linux/libc_calls.h"

#include <sys/mman.h>

#define munmap(address, size)                                                                      \
    (int)counted_system_call(SYS_munmap, (uintptr_t)(address), size, 0L, 0L, 0L, 0L)
#define madvise(address, size, advice)                                                             \
    (int)counted_system_call(SYS_madvise, (uintptr_t)(address), size, (long)(advice), 0L, 0L, 0L)
#define mremap(address, old_size, size, flags)                                                     \
    (void *)counted_system_call(SYS_mremap, (uintptr_t)(address), old_size, size, (long)(flags),   \
                                0L, 0L)

#undef syscall
#undef sched_getcpu
#define syscall counted_system_call
#define sched_getcpu simulated_cpu

#include "override/preload.c" /* NOLINT(bugprone-suspicious-include) */

/* Each array of a bin has one owner at a time. */
static bool is_in_pool(struct pool *pool, uintptr_t address) {
    for (size_t chunk = 0; chunk < POOL_CHUNKS && pool->chunks[chunk] != NULL; chunk++)
        if (address - (uintptr_t)pool->chunks[chunk] < pool->record_size * POOL_FIRST_CHUNK
                                                           << chunk)
            return true;
    return false;
}

bool is_in_own_cache(const volatile void *address) {
    bool own = (uintptr_t)address - (uintptr_t)fast_cache_get() < sizeof(struct cache);
    for (size_t pool = 0; pool < ARRAY_POOLS && !own; pool++)
        own = is_in_pool(&array_pools[pool], (uintptr_t)address);
    return own;
}

bool is_in_heap(const volatile void *address) {
    return heap_owns((const void *)(uintptr_t)address);
}
