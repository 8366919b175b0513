/* Arenas: memory for objects that die together. Part of shale.h; arenas.md is the reference. */
#ifndef SHALE_ARENA_H
#define SHALE_ARENA_H

#ifndef SHALE_H
#error "Include <shale.h> instead of <shale_arena.h>."
#endif

#ifdef __cplusplus
#define SHALE_ARENA_POINTER(address) (reinterpret_cast<void *>(address))
extern "C" {
#else
#define SHALE_ARENA_POINTER(address) ((void *)(address))
#endif

typedef struct shale_arena shale_arena;

/* Functions that return a pointer give NULL on failure, set errno and leave the arena intact. */
SHALE_API shale_arena *shale_arena_create(void);

/* Any number of threads may call these three at once. The alignment is any power of two; any other
 * gives EINVAL. shale_arena_save copies `length` bytes and adds a terminating zero. */
SHALE_API void *shale_arena_alloc(shale_arena *arena, size_t size, size_t alignment);
SHALE_API char *shale_arena_strdup(shale_arena *arena, const char *text);
SHALE_API char *shale_arena_save(shale_arena *arena, const char *bytes, size_t length);

/* Both end every block of the arena, which no other thread may be using. Both ignore NULL. */
SHALE_API void shale_arena_reset(shale_arena *arena);
SHALE_API void shale_arena_destroy(shale_arena *arena);

/* One thread's place in an arena. Only Shale makes one, or touches its fields. */
typedef struct shale_arena_cursor {
    uintptr_t next;
    uintptr_t end;
} shale_arena_cursor;

/* The calling thread's cursor: for that thread alone, until the arena is destroyed. */
SHALE_API shale_arena_cursor *shale_arena_local(shale_arena *arena);

/* The out-of-line half of shale_arena_bump. */
SHALE_API void *shale_arena_bump_slow(shale_arena_cursor *cursor, size_t size, size_t alignment);

/* As shale_arena_alloc, but inline and without the search for the thread's cursor. */
static inline void *shale_arena_bump(shale_arena_cursor *cursor, size_t size, size_t alignment) {
    const uintptr_t mask = alignment - 1;
    const uintptr_t start = (cursor->next + mask) & ~mask;
    /* The bounds keep the sums from wrapping. The tests of a constant argument compile away. */
    if (size - 1 < SIZE_MAX / 2 && mask < UINT32_MAX && (alignment & mask) == 0 &&
        start + size <= cursor->end) {
        cursor->next = start + size;
#if defined(__GNUC__) || defined(__clang__)
        if (start == 0) /* Spares the caller's test for NULL on this path. */
            __builtin_unreachable();
#endif
        return SHALE_ARENA_POINTER(start);
    }
    return shale_arena_bump_slow(cursor, size, alignment);
}

#undef SHALE_ARENA_POINTER

#ifdef __cplusplus
}
#endif

#endif
