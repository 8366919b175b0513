/* A heap of touched blocks, chained through their first word so that no table adds to RSS. */
#ifndef MEMORY_HEAP_H
#define MEMORY_HEAP_H

#include "allocator.h"
#include "blocks.h"
#include "child_process.h"

#include <shale.h>

static inline void *fill_heap(size_t bytes, size_t block_size) {
    void *chain = NULL;
    for (size_t total = 0; total < bytes; total += block_size) {
        void **block = malloc(block_size);
        REQUIRE(block != NULL);
        memset(block, 1, block_size);
        *block = chain;
        chain = block;
    }
    return chain;
}

static inline void free_heap(void *chain) {
    while (chain != NULL) {
        void *next = *(void **)chain;
        free(chain);
        chain = next;
    }
}

/* Runs a scene with one setting, which must be accepted in silence, and returns what it printed. */
static inline size_t measure(const char *scene, const char *setting) {
    return assert_success(run_scene((struct launch){.scene = scene, .environment = {setting}}));
}

#endif
