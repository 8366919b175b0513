/* What the Windows tests share. */
#ifndef TEST_WINDOWS_SUPPORT_H
#define TEST_WINDOWS_SUPPORT_H

#include "allocator.h"
#include "blocks.h"
#include "threads_portable.h"

#include <errno.h>
#include <malloc.h>
#include <shale.h>
#include <stdatomic.h>

typedef void (*any_function)(void);

static inline any_function exported(HMODULE module, const char *name) {
    REQUIRE(module != NULL);
    const any_function function = (any_function)GetProcAddress(module, name);
    REQUIRE(function != NULL);
    return function;
}

/* Wine's own CRT, the fallback, checks less than Microsoft's, and ignores _set_new_handler. */
static inline bool on_wines_crt(void) {
    return getenv("TEST_WINE_CRT") != NULL;
}

struct usage {
    size_t reserved;
    size_t committed;
};

/* What Windows charges the whole process for: its private memory and its modules' static data.
 * Wine's own counters follow touched pages instead. */
static inline struct usage usage(void) {
    struct usage total = {0, 0};
    MEMORY_BASIC_INFORMATION region;
    for (const char *address = NULL; VirtualQuery(address, &region, sizeof region) != 0;
         address = (const char *)region.BaseAddress + region.RegionSize) {
        const bool writable = (region.Protect & (PAGE_READWRITE | PAGE_WRITECOPY)) != 0;
        if (region.State != MEM_FREE &&
            (region.Type == MEM_PRIVATE || (region.Type == MEM_IMAGE && writable))) {
            total.reserved += region.RegionSize;
            total.committed += region.State == MEM_COMMIT ? region.RegionSize : 0;
        }
    }
    return total;
}

/* Leaves free blocks of about that size full of bytes that are not zero. */
static inline void soil(size_t size) {
    void *blocks[24];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = malloc(size + i % 6 * 32);
        REQUIRE(blocks[i] != NULL);
        memset(blocks[i], 0xEE, _msize(blocks[i]));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

#endif
