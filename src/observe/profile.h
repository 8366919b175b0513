/* The heap profiler's sampling. The profile_note functions take the address that the program sees.
 * They never allocate from the heap or change errno.
 *
 * The profiler sees each allocation of over PROFILE_SHORT_MAX, and those shorter ones that are
 * picks (see core/tick.h), whose sizes it multiplies by their odds. The bytes that it sees on a
 * thread are cut into windows of PROFILE_WINDOW, and one byte in each is chosen at random. A block
 * stands for a whole window for each chosen byte that it holds, so on average it stands for its own
 * size. Blocks as large as a window are all recorded, as they are. So is the first, which leaves a
 * profile empty only if nothing was allocated. */
#ifndef SHALE_OBSERVE_PROFILE_H
#define SHALE_OBSERVE_PROFILE_H

#include "core/thread.h"
#include "observe/sampling.h"

#define PROFILE_WINDOW (128 * KIB)
#define PROFILE_SHORT_MAX (PROFILE_WINDOW / PROFILE_ODDS)

/* Starts or stops taking samples. Those already taken stay until their blocks end. Returns 0 or an
 * errno value. It neither allocates from the heap nor locks. */
INTERNAL int profile_switch(bool on);

/* For SHALE_PROFILE, before the first allocation. */
INTERNAL void profile_from_start(void);

/* For each 4 KiB of addresses, modulo 4 GiB, how many live samples start there. One line of it
 * covers 256 KiB of the heap, so the part that a thread needs stays in its processor's cache. NULL
 * until the first sample; set once, with release. */
#define PROFILE_FILTER_SIZE ((size_t)1 << 20)
INTERNAL _Atomic(_Atomic uint8_t *) profile_filter;

ALWAYS_INLINE size_t profile_filter_index(const void *block) {
    return (uint32_t)(uintptr_t)block >> 12;
}

/* Adds the stack of a sample at the address, if there is one. */
INTERNAL void profile_add_stack(struct report *report, const void *address);

INTERNAL void profile_sample(const void *block, size_t size, size_t odds);
INTERNAL void profile_forget(const void *block);

/* After a block, which may be NULL, is allocated or resized. The odds are those of its pick, or 0
 * if it is none, or 1 if the caller notes every block of its kind. */
ALWAYS_INLINE void profile_note_allocation(const void *block, size_t size, size_t odds) {
    if (sampling_has(SAMPLING_PROFILE) && block != NULL)
        profile_sample(block, size, odds);
}

/* Before a block is freed, resized or moved, after which another thread may be given the address.
 * Takes any pointer. */
ALWAYS_INLINE void profile_note_free(const void *block) {
    _Atomic uint8_t *const filter = atomic_load_explicit(&profile_filter, memory_order_acquire);
    if (filter != NULL &&
        UNLIKELY(atomic_load_explicit(&filter[profile_filter_index(block)], memory_order_relaxed)))
        profile_forget(block);
}

#endif
