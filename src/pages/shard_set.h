/* A shard is one processor's part of the shared heap. This is a set of them. */
#ifndef SHALE_PAGES_SHARD_SET_H
#define SHALE_PAGES_SHARD_SET_H

#include "base/arithmetic.h"
#include "os/memory.h"

/* Windows numbers processors within groups of 64. */
#ifndef SHARD_COUNT
#define SHARD_COUNT (OS_TABLES_ARE_LAZY ? 128U : 64U)
#endif

#define SHARD_WORDS ((SHARD_COUNT + 63) / 64)

/* Every access is sequentially consistent. */
struct shard_set {
    _Atomic uint64_t words[SHARD_WORDS];
};

ALWAYS_INLINE bool shard_set_has(struct shard_set *set, unsigned shard) {
    return atomic_load(&set->words[shard / 64]) >> shard % 64 & 1;
}

static inline void shard_set_add(struct shard_set *set, unsigned shard) {
    atomic_fetch_or(&set->words[shard / 64], (uint64_t)1 << shard % 64);
}

static inline void shard_set_remove(struct shard_set *set, unsigned shard) {
    atomic_fetch_and(&set->words[shard / 64], ~((uint64_t)1 << shard % 64));
}

ALWAYS_INLINE bool shard_set_is_empty(struct shard_set *set) {
    uint64_t any = 0;
    for (size_t word = 0; word < SHARD_WORDS; word++)
        any |= atomic_load(&set->words[word]);
    return any == 0;
}

static inline size_t shard_set_size(struct shard_set *set) {
    size_t size = 0;
    for (size_t word = 0; word < SHARD_WORDS; word++)
        size += count_bits(atomic_load(&set->words[word]));
    return size;
}

/* Goes round the set from `origin`. Moves *step on to the next member, at (origin + *step) %
 * SHARD_COUNT, and returns that, or SHARD_COUNT once it has been all the way round. */
static inline unsigned shard_set_next(struct shard_set *set, unsigned origin, unsigned *step) {
    while (*step < SHARD_COUNT) {
        const unsigned shard = (origin + *step) % SHARD_COUNT;
        const uint64_t rest = atomic_load(&set->words[shard / 64]) >> shard % 64;
        if (rest & 1)
            return shard;
        *step +=
            rest != 0 ? lowest_bit(rest) : (unsigned)smaller(64 - shard % 64, SHARD_COUNT - shard);
    }
    return SHARD_COUNT;
}

/* A loop over the members, but the first `skipped` places from `origin`. */
#define FOR_EACH_SHARD(shard, set, origin, skipped)                                                \
    for (unsigned step_ = (skipped), (shard);                                                      \
         ((shard) = shard_set_next(set, origin, &step_)) != SHARD_COUNT; step_++)

#endif
