/* The library's own source on the model OS and under the scheduler, with the verifier. */
#include "subject.h"

#include "subject_hooks.h"

#include "shale.c"

bool subject_is_hardened(void) {
    return mode_is_on(MODE_HARDEN);
}

void subject_prepare_fork(void) {
    prepare_for_fork();
}

uint64_t subject_microseconds(void) {
    return os_microseconds();
}

void subject_forge_free_mark(void *block) {
    set_free_mark(block);
}

static counter watched_blocks;

bool subject_begin_watch(const void *block) {
    const size_t size_class = class_of_address(block);
    const bool begun = size_class != 0 && watch_begin(block, size_class);
    counter_add(&watched_blocks, begun);
    return begun;
}

void subject_end_watch(const void *block) {
    verify_watched(block);
    watch_end(block, class_of_address(block));
    counter_subtract(&watched_blocks, 1);
}

void subject_take_pick(size_t odds) {
    struct cache *const cache = thread_cache();
    tick_set_picking(odds, SMALL_MAX);
    const size_t picked = cache == &empty_cache ? 0 : tick_take_pick(cache);
    CHECK("a pick has its odds", picked == 0 || picked == odds);
}

struct record {
    struct link link;
    uint64_t uses; /* Plain, so that ThreadSanitizer checks the hand-over. */
};

static struct pool record_pool = {.record_size = sizeof(struct record)};

/* That of class 0, which the heap never uses. */
#define LIST_RECORDS LIST_SLABS

uint32_t subject_take_record(bool sharded) {
    struct record *const record =
        sharded ? shard_take_spare(scheduler_thread() % 2, LIST_RECORDS, &record_pool)
                : pool_take(&record_pool);
    CHECK("no needless failure", record != NULL);
    record->uses++;
    return record->link.index;
}

void subject_give_record(uint32_t index, bool sharded) {
    struct record *const record = pool_at(&record_pool, index);
    record->uses++;
    if (sharded)
        shard_push(scheduler_thread() % 2, LIST_RECORDS, &record->link);
    else
        pool_give(&record_pool, &record->link);
}

#include "faults.h"
#include "verifier.h"
