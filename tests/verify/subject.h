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

/* Checks that the heap holds nothing but its own records. */
void verify_heap_is_empty(void);

bool subject_is_hardened(void);

/* A pool of its own, to exercise the lock-free stack alone. Records go by their index. */
uint32_t subject_take_record(void);
void subject_give_record(uint32_t index);

#endif
