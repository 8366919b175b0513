/* Arenas. Each thread that uses an arena has a lane in it: a cursor and the chunks behind it.
 *
 * Lanes are found by thread key, in a hash trie whose root is the creator's lane. The trie only
 * grows, so a search needs no lock, and no thread-local storage or exit hook is involved. A thread
 * that gets the key of one that has ended carries on in its lane. */
#include "shale.h"

#include "api/allocate.h"
#include "api/front_end.h"
#include "api/limit_notice.h"
#include "core/block.h"
#include "modes/quarantine.h"
#include "observe/profile.h"
#include "os/checkers.h"
#include "os/os.h"
#include "os/thread_key.h"

#define ARENA_CHUNK_MOST MIB
#define ARENA_REQUEST_MOST (ADDRESS_LIMIT / 4)
#define ARENA_RED_ZONE 16 /* After each block, under Valgrind or AddressSanitizer. */
#define ARENA_BRANCH_BITS 2
#define ARENA_BRANCHES (1 << ARENA_BRANCH_BITS)

/* The last bytes of a chunk, so that its start is as aligned as any request needs. */
struct arena_chunk {
    struct arena_chunk *older;
    char *start;
};

struct arena_lane {
    /* Only the lane's thread touches these, except in a reset. */
    shale_arena_cursor cursor;   /* First, so that a cursor's address is its lane's. */
    struct arena_chunk *current; /* What the cursor points into; NULL while that is empty. */
    struct arena_chunk *filled;  /* All the other chunks. */
    size_t next_chunk_size;

    /* Other threads read these as they search, so they keep off the cursor's cache line. A branch
     * goes from NULL to a lane once: a release, so that whoever acquires it sees that lane's key.
     */
    _Alignas(CACHE_LINE) uintptr_t key;
    _Atomic(struct arena_lane *) branches[ARENA_BRANCHES];
};

struct shale_arena {
    struct arena_lane root;
};

static void *arena_fail(enum os_error error) {
    os_set_errno(error);
    return NULL;
}

/* ---- Lanes. */

static void arena_lane_empty(struct arena_lane *lane) {
    lane->cursor = (shale_arena_cursor){0, 0};
    lane->current = NULL;
    lane->filled = NULL;
    lane->next_chunk_size = UNIT;
}

static struct arena_lane *arena_lane_new(void) {
    struct arena_lane *lane = shale_aligned_alloc(CACHE_LINE, sizeof *lane);
    if (lane == NULL)
        return NULL;
    arena_lane_empty(lane);
    lane->key = os_thread_key();
    for (size_t i = 0; i < ARENA_BRANCHES; i++)
        atomic_init(&lane->branches[i], NULL);
    return lane;
}

/* The calling thread's lane. If it has none, gives NULL and the empty branch where it belongs.
 * Distinct keys have distinct hashes, which bounds the depth. */
ALWAYS_INLINE struct arena_lane *arena_lane_find(shale_arena *arena,
                                                 _Atomic(struct arena_lane *) **branch) {
    const uintptr_t key = os_thread_key();
    struct arena_lane *lane = &arena->root;
    if (LIKELY(lane->key == key))
        return lane;
    uint64_t hash = key * UINT64_C(0x9E3779B97F4A7C15);
    do {
        *branch = &lane->branches[hash >> (64 - ARENA_BRANCH_BITS)];
        lane = atomic_load_explicit(*branch, memory_order_acquire);
        hash <<= ARENA_BRANCH_BITS;
    } while (lane != NULL && lane->key != key);
    return lane;
}

static struct arena_lane *arena_lane_add(shale_arena *arena) {
    struct arena_lane *lane = arena_lane_new();
    _Atomic(struct arena_lane *) *branch = NULL;
    while (lane != NULL && arena_lane_find(arena, &branch) == NULL) {
        struct arena_lane *none = NULL;
        atomic_compare_exchange_strong_explicit(branch, &none, lane, memory_order_release,
                                                memory_order_relaxed);
    }
    return lane;
}

/* Calls `visit` on each lane after those below it. No other thread is using the arena. */
static void arena_each_lane(struct arena_lane *lane, void (*visit)(struct arena_lane *)) {
    for (size_t i = 0; i < ARENA_BRANCHES; i++) {
        struct arena_lane *below = atomic_load_explicit(&lane->branches[i], memory_order_relaxed);
        if (below != NULL)
            arena_each_lane(below, visit);
    }
    visit(lane);
}

/* ---- Chunks. */

static size_t arena_chunk_room(const struct arena_chunk *chunk) {
    return (size_t)((const char *)chunk - chunk->start);
}

static struct arena_chunk *arena_chunk_at(char *start, size_t size) {
    if (start == NULL)
        return NULL;
    profile_note_allocation(start, size, 1);
    struct arena_chunk *chunk = (struct arena_chunk *)(start + size) - 1;
    *chunk = (struct arena_chunk){.start = start};
    checker_forbid(start, arena_chunk_room(chunk));
    return chunk;
}

/* A chunk of the planned size if the block is small beside that and memory allows; otherwise the
 * smallest that holds the block, for which the heap gives up all that it can. */
static struct arena_chunk *arena_chunk_new(size_t planned, size_t size, size_t alignment) {
    const size_t least = round_up(size + sizeof(struct arena_chunk), UNIT);
    const size_t wanted = size <= planned / 4 && alignment <= UNIT ? planned : least;
    alignment = larger(alignment, MIN_ALIGNMENT);
    heap_start();
    char *start = block_try_large(wanted, alignment);
    if (start != NULL)
        return arena_chunk_at(start, wanted);
    start = block_allocate(least, alignment, 0);
    if (start == NULL && mode_is_on(MODE_HARDEN) && quarantine_empty())
        start = block_allocate(least, alignment, 0);
    if (start == NULL)
        limit_note_failure(least);
    return arena_chunk_at(start, least);
}

static void arena_chunks_free(struct arena_chunk *chunk) {
    while (chunk != NULL) {
        struct arena_chunk *older = chunk->older;
        checker_allow(chunk->start, arena_chunk_room(chunk));
        profile_note_free(chunk->start);
        block_free(chunk->start);
        chunk = older;
    }
}

static void arena_lane_file(struct arena_lane *lane, struct arena_chunk *chunk) {
    chunk->older = lane->filled;
    lane->filled = chunk;
}

/* The inline path cannot describe blocks to a checker, so under one the cursor always looks full.
 */
static void arena_lane_use(struct arena_lane *lane, struct arena_chunk *chunk, size_t taken) {
    lane->current = chunk;
    lane->cursor.next = (uintptr_t)chunk->start + taken;
    lane->cursor.end = checker_is_present() ? 0 : (uintptr_t)chunk;
}

/* Serves a block from the start of a new chunk. */
static void *arena_lane_grow(struct arena_lane *lane, size_t size, size_t alignment) {
    const size_t planned = lane->next_chunk_size;
    struct arena_chunk *chunk = arena_chunk_new(planned, size, alignment);
    if (chunk == NULL)
        return arena_fail(OS_ENOMEM);
    if (planned < ARENA_CHUNK_MOST)
        lane->next_chunk_size = 2 * planned;

    /* The cursor goes on in whichever chunk has more room. */
    const size_t room = arena_chunk_room(chunk) - size;
    if (size > ARENA_CHUNK_MOST / 4 || room <= (uintptr_t)lane->current - lane->cursor.next) {
        arena_lane_file(lane, chunk);
    } else {
        if (lane->current != NULL)
            arena_lane_file(lane, lane->current);
        arena_lane_use(lane, chunk, size);
    }
    return chunk->start;
}

static void *arena_lane_take(struct arena_lane *lane, size_t size, size_t alignment) {
    const uintptr_t start = round_up(lane->cursor.next, alignment);
    if (start + size > (uintptr_t)lane->current)
        return arena_lane_grow(lane, size, alignment);
    lane->cursor.next = start + size;
    return (void *)start;
}

static void arena_lane_reset(struct arena_lane *lane) {
    arena_chunks_free(lane->filled);
    lane->filled = NULL;
    if (lane->current != NULL && lane->key == os_thread_key()) {
        checker_forbid(lane->current->start, arena_chunk_room(lane->current));
        arena_lane_use(lane, lane->current, 0);
    } else {
        arena_chunks_free(lane->current);
        arena_lane_empty(lane);
    }
}

static void arena_lane_destroy(struct arena_lane *lane) {
    arena_chunks_free(lane->filled);
    arena_chunks_free(lane->current);
    shale_free(lane);
}

/* ---- The public functions. */

shale_arena *shale_arena_create(void) {
    return (shale_arena *)arena_lane_new();
}

shale_arena_cursor *shale_arena_local(shale_arena *arena) {
    _Atomic(struct arena_lane *) *branch;
    struct arena_lane *lane = arena_lane_find(arena, &branch);
    return (shale_arena_cursor *)(lane != NULL ? lane : arena_lane_add(arena));
}

NOINLINE void *shale_arena_bump_slow(shale_arena_cursor *cursor, size_t size, size_t alignment) {
    if (!is_power_of_two(alignment))
        return arena_fail(OS_EINVAL);
    if (size > ARENA_REQUEST_MOST || alignment > ARENA_REQUEST_MOST)
        return arena_fail(OS_ENOMEM);
    struct arena_lane *lane = (struct arena_lane *)cursor;
    if (!checker_is_present())
        return arena_lane_take(lane, larger(size, 1), alignment);
    void *block = arena_lane_take(lane, size + ARENA_RED_ZONE, larger(alignment, 8));
    if (block != NULL)
        checker_allow(block, larger(size, 1));
    return block;
}

static NOINLINE void *arena_first_alloc(shale_arena *arena, size_t size, size_t alignment) {
    struct arena_lane *lane = arena_lane_add(arena);
    return lane != NULL ? shale_arena_bump_slow(&lane->cursor, size, alignment) : NULL;
}

ALWAYS_INLINE void *arena_alloc(shale_arena *arena, size_t size, size_t alignment) {
    _Atomic(struct arena_lane *) *branch;
    struct arena_lane *lane = arena_lane_find(arena, &branch);
    if (UNLIKELY(lane == NULL))
        return arena_first_alloc(arena, size, alignment);
    return shale_arena_bump(&lane->cursor, size, alignment);
}

void *shale_arena_alloc(shale_arena *arena, size_t size, size_t alignment) {
    return arena_alloc(arena, size, alignment);
}

char *shale_arena_save(shale_arena *arena, const char *bytes, size_t length) {
    if (length > ARENA_REQUEST_MOST)
        return arena_fail(OS_ENOMEM);
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy == NULL)
        return NULL;
    copy[length] = '\0';
    return length == 0 ? copy : memcpy(copy, bytes, length);
}

char *shale_arena_strdup(shale_arena *arena, const char *text) {
    size_t length = 0;
    while (text[length] != '\0')
        length++;
    return shale_arena_save(arena, text, length);
}

void shale_arena_reset(shale_arena *arena) {
    if (arena != NULL)
        arena_each_lane(&arena->root, arena_lane_reset);
}

void shale_arena_destroy(shale_arena *arena) {
    if (arena != NULL)
        arena_each_lane(&arena->root, arena_lane_destroy);
}
