/* What the harness sees of the library under test, besides shale.h. */
#ifndef VERIFY_SUBJECT_H
#define VERIFY_SUBJECT_H

#include "checks.h"

struct live_block {
    unsigned char *start;
    size_t size; /* Usable. */
};

/* Checks every structure of the heap against the others, the model OS and the program's blocks.
 * No thread may be inside the allocator. */
void verify_heap(const struct live_block *live, size_t count);

/* These are for a small block or a large one. The second needs every other thread to be outside the
 * allocator, and to have been so since the call. */
void verify_just_allocated(const void *block, size_t size);
void verify_just_freed(const void *block);

void verify_watched(const void *block);

/* Checks that time goes on, wherever the model's clock has been. For one thread alone. */
void verify_clock_goes_on(void);

/* Runs the library's handler for the child of a fork, and checks what it leaves. */
void verify_child_of_fork(void);

/* Checks that the heap holds nothing but its own records. */
void verify_heap_is_empty(void);

bool subject_is_hardened(void);
void subject_prepare_fork(void);
uint64_t subject_microseconds(void);

/* Gives a live block the mark of a free one, as a program does that copies stale bytes. */
void subject_forge_free_mark(void *block);

/* What a sampler does. The first is false if the block is not small, or cannot be watched now. */
bool subject_begin_watch(const void *block);
void subject_end_watch(const void *block);
void subject_take_pick(size_t odds);

/* A pool of its own, to exercise the lock-free stack, or a sharded list, alone. Records go by their
 * index. */
uint32_t subject_take_record(bool sharded);
void subject_give_record(uint32_t index, bool sharded);

#endif
