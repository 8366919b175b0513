/* Usage: checked NAME SIZE. A program on the prefixed API, for Valgrind and AddressSanitizer to
 * watch. Each NAME but "correct" has one bug. */
#include "test.h"

#include <shale.h>
#include <stdbool.h>

static void peek(const char *address) {
    static volatile char seen;
    seen = *address;
    (void)seen;
}

static void branch_on(const char *address) {
    if (*(const volatile char *)address == 42)
        puts("42");
}

/* Goes through the quarantine, the arenas' chunks and the OS, so that memory changes hands. */
static void behave(size_t size) {
    static void **volatile keeper;
    keeper = shale_malloc(sizeof *keeper);
    *keeper = malloc(10);
    for (size_t round = 0; round < (size < KIB ? 5000 : 300); round++) {
        char *block = shale_calloc(1, size);
        branch_on(block + size - 1);
        block = shale_realloc(block, size + round);
        branch_on(block + size - 1);
        block[shale_usable_size(block) - 1] = 1;
        shale_free_sized(block, size + round);
        if (round % 100 == 0) {
            shale_arena *const arena = shale_arena_create();
            memset(shale_arena_alloc(arena, size, 8), 1, size);
            shale_arena_reset(arena);
            memset(shale_arena_alloc(arena, size, 8), 1, size);
            shale_arena_destroy(arena);
        }
    }
    shale_trim();
    shale_free(memset(shale_malloc(size), 1, size));
}

static __attribute__((noinline)) void lose_blocks(size_t size) {
    for (size_t i = 0; i < 10; i++)
        REQUIRE(shale_malloc(size) != NULL);
}

static bool misuse_block(const char *name, size_t size) {
    char *const block = shale_malloc(size);
    if (strcmp(name, "read_past_end") == 0)
        peek(block + size);
    else if (strcmp(name, "uninitialised") == 0)
        branch_on(block);
    else if (strcmp(name, "read_after_free") == 0)
        shale_free(block), peek(block + size / 2);
    else if (strcmp(name, "read_after_realloc") == 0)
        shale_realloc(block, size + 1), peek(block);
    else
        return false;
    return true;
}

static bool misuse_arena(const char *name, size_t size) {
    shale_arena *const arena = shale_arena_create();
    char *const block = shale_arena_alloc(arena, size, 8);
    REQUIRE(shale_arena_alloc(arena, size, 8) != NULL);
    if (strcmp(name, "read_past_arena_block") == 0)
        peek(block + size);
    else if (strcmp(name, "read_after_reset") == 0)
        shale_arena_reset(arena), peek(block);
    else
        return false;
    return true;
}

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    const size_t size = strtoull(arguments[2], NULL, 10);
    if (strcmp(arguments[1], "correct") == 0)
        behave(size);
    else if (strcmp(arguments[1], "leak") == 0)
        lose_blocks(size);
    else
        REQUIRE(misuse_block(arguments[1], size) || misuse_arena(arguments[1], size));
    return 0;
}
