/* The heap profiler's sampling. The front end calls the two profile_note functions when
 * OPTION_PROFILE is set, with the address that the program sees. They never allocate from the heap
 * or change errno, and need no start.
 *
 * The bytes that a thread requests are cut into windows of PROFILE_WINDOW, and one byte in each is
 * picked at random. A block stands for a whole window for each picked byte that it holds, so on
 * average it stands for its own size. Blocks as large as a window are all recorded, as they are.
 * So is the first, which leaves a profile empty only if nothing was allocated. */
#ifndef SHALE_OBSERVE_PROFILE_H
#define SHALE_OBSERVE_PROFILE_H

#include "core/thread.h"

#define PROFILE_WINDOW (128 * KIB)

/* Threads beyond this many share samplers. An update lost between them shifts one sample.
 * Windows has no profiles, and would charge for the table. */
#ifdef _WIN32
#define PROFILE_SAMPLERS 1
#else
#define PROFILE_SAMPLERS 1024
#endif

struct sampler {
    _Alignas(CACHE_LINE) counter before_pick; /* Bytes to pass before the next that is picked. */
    counter after_pick;                       /* From that byte to the end of its window. */
    counter random;                           /* 0 before the first use. */
};

INTERNAL struct sampler profile_samplers[PROFILE_SAMPLERS];

/* For each 4 KiB of addresses, modulo 4 GiB, how many live samples start there. One line of it
 * covers 256 KiB of the heap, so the part that a thread needs stays in its processor's cache. NULL
 * until the first sample; set once, with release. */
#define PROFILE_FILTER_SIZE ((size_t)1 << 20)
INTERNAL _Atomic(_Atomic uint8_t *) profile_filter;

ALWAYS_INLINE size_t profile_filter_index(const void *block) {
    return (uint32_t)(uintptr_t)block >> 12;
}

INTERNAL void profile_sample(struct sampler *sampler, const void *block, size_t size);
INTERNAL void profile_forget(const void *block);

/* After a block, never NULL, is allocated. */
ALWAYS_INLINE void profile_note_allocation(void *block, size_t size) {
    struct sampler *const sampler =
        &profile_samplers[thread_cache()->link.index % PROFILE_SAMPLERS];
    const size_t before_pick = counter_get(&sampler->before_pick);
    if (LIKELY(size <= before_pick && size < PROFILE_WINDOW))
        counter_set(&sampler->before_pick, before_pick - size);
    else
        profile_sample(sampler, block, size);
}

/* Before a block is freed, resized or moved. Takes any pointer. */
ALWAYS_INLINE void profile_note_free(void *block) {
    _Atomic uint8_t *const filter = atomic_load_explicit(&profile_filter, memory_order_acquire);
    if (filter != NULL &&
        UNLIKELY(atomic_load_explicit(&filter[profile_filter_index(block)], memory_order_relaxed)))
        profile_forget(block);
}

#endif
