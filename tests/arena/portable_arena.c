/* Arenas, through the public header alone. Also runs as a plain program, on any platform. */
#include "test.h"
#include "threads_portable.h"

#include <shale.h>

#include <errno.h>
#include <stdatomic.h>

struct block {
    unsigned char *bytes;
    size_t size;
    unsigned char mark;
};

static shale_arena *new_arena(void) {
    shale_arena *arena = shale_arena_create();
    REQUIRE(arena != NULL);
    return arena;
}

/* Fills blocks of mixed sizes and alignments, by both calls in turn. */
static void fill(shale_arena *arena, struct block *blocks, size_t count, uint64_t seed) {
    shale_arena_cursor *cursor = shale_arena_local(arena);
    REQUIRE(cursor != NULL);
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        const size_t size = 1 + (size_t)(seed >> 33) % (i % 499 == 0 ? 400 * KIB : 200);
        const size_t alignment = (size_t)1 << ((seed >> 20) % (i % 97 == 0 ? 17 : 6));
        unsigned char *bytes = i % 2 == 0 ? shale_arena_alloc(arena, size, alignment)
                                          : shale_arena_bump(cursor, size, alignment);
        REQUIRE(bytes != NULL && (uintptr_t)bytes % alignment == 0 && shale_owns(bytes));
        blocks[i] = (struct block){bytes, size, (unsigned char)(seed >> 56)};
        memset(bytes, blocks[i].mark, size);
    }
}

static void verify(const struct block *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        REQUIRE(blocks[i].bytes[0] == blocks[i].mark);
        REQUIRE(memcmp(blocks[i].bytes, blocks[i].bytes + 1, blocks[i].size - 1) == 0);
    }
}

TEST(blocks_are_aligned_and_apart) {
    static struct block blocks[20000];
    shale_arena *arena = new_arena();
    for (uint64_t round = 0; round < 3; round++) {
        fill(arena, blocks, COUNT_OF(blocks), round);
        verify(blocks, COUNT_OF(blocks));
        shale_arena_reset(arena);
    }
    shale_arena_destroy(arena);
}

TEST(blocks_are_packed_and_a_big_one_wastes_no_chunk) {
    shale_arena *arena = new_arena();
    const char *first = shale_arena_alloc(arena, 3, 1);
    assert_ptr_equal(shale_arena_alloc(arena, 5, 1), first + 3);
    assert_non_null(shale_arena_alloc(arena, 3 * MIB, 8));
    assert_ptr_equal(shale_arena_alloc(arena, 8, 8), first + 8);
    shale_arena_destroy(arena);
}

TEST(chunks_start_small_and_grow) {
    shale_arena *arena = new_arena();
    size_t runs[16] = {0};
    size_t count = 0;
    const char *expected = NULL;
    for (size_t total = 0; total < 4 * MIB; total += 64) {
        const char *block = shale_arena_alloc(arena, 64, 64);
        assert_non_null(block);
        count += block != expected;
        assert_in_range(count, 1, COUNT_OF(runs));
        runs[count - 1] += 64;
        expected = block + 64;
    }
    assert_in_range(runs[0], 15 * KIB, 16 * KIB);
    assert_in_range(runs[count - 2], MIB - KIB, MIB);
    shale_arena_destroy(arena);
}

TEST(every_size_near_a_chunks_end_fits) {
    for (size_t size = 16 * KIB - 80; size <= 16 * KIB + 16; size++) {
        shale_arena *arena = new_arena();
        struct block blocks[3];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            blocks[i] = (struct block){shale_arena_alloc(arena, size, 1), size, (unsigned char)~i};
            REQUIRE(blocks[i].bytes != NULL);
            memset(blocks[i].bytes, blocks[i].mark, size);
        }
        verify(blocks, COUNT_OF(blocks));
        shale_arena_destroy(arena);
    }
}

TEST(every_power_of_two_alignment_works) {
    shale_arena *arena = new_arena();
    for (size_t alignment = 1; alignment <= GIB; alignment *= 2) {
        char *block = shale_arena_alloc(arena, 100, alignment);
        REQUIRE(block != NULL && (uintptr_t)block % alignment == 0);
        memset(block, 1, 100);
    }
    shale_arena_destroy(arena);
}

TEST(zero_sizes_give_distinct_blocks) {
    shale_arena *arena = new_arena();
    const void *first = shale_arena_alloc(arena, 0, 1);
    const void *second = shale_arena_alloc(arena, 0, 1);
    assert_true(first != NULL && second != NULL && first != second);
    shale_arena_destroy(arena);
}

TEST(strings_are_saved) {
    shale_arena *arena = new_arena();
    char text[] = "symbol\0name";
    const char *whole = shale_arena_strdup(arena, text);
    const char *part = shale_arena_save(arena, text, 3);
    const char *both = shale_arena_save(arena, text, 9);
    memset(text, 'x', sizeof text);
    assert_string_equal(whole, "symbol");
    assert_string_equal(part, "sym");
    assert_int_equal(memcmp(both, "symbol\0na", 10), 0);
    assert_string_equal(shale_arena_save(arena, NULL, 0), "");
    shale_arena_destroy(arena);
}

static void expect_refusal(shale_arena *arena, size_t size, size_t alignment, int error) {
    errno = 0;
    assert_null(shale_arena_alloc(arena, size, alignment));
    assert_int_equal(errno, error);
    errno = 0;
    assert_null(shale_arena_bump(shale_arena_local(arena), size, alignment));
    assert_int_equal(errno, error);
}

TEST(bad_requests_leave_the_arena_intact) {
    shale_arena *arena = new_arena();
    expect_refusal(arena, SIZE_MAX, 1, ENOMEM);
    const char *first = shale_arena_strdup(arena, "kept");
    const size_t sizes[] = {SIZE_MAX,     SIZE_MAX - 8,     SIZE_MAX - 16 * KIB, 0 - (size_t)first,
                            SIZE_MAX / 2, SIZE_MAX / 2 + 1, (size_t)1 << 57};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        expect_refusal(arena, sizes[i], 8, ENOMEM);
    expect_refusal(arena, 1, (size_t)1 << 63, ENOMEM);
    expect_refusal(arena, SIZE_MAX / 2, (size_t)1 << 63, ENOMEM);
    const size_t alignments[] = {0, 3, 24, UINT32_MAX, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(alignments); i++)
        expect_refusal(arena, 8, alignments[i], EINVAL);
    errno = 0;
    assert_null(shale_arena_save(arena, first, SIZE_MAX));
    assert_int_equal(errno, ENOMEM);

    assert_string_equal(first, "kept");
    assert_ptr_equal(shale_arena_alloc(arena, 1, 1), first + 5);
    shale_arena_destroy(arena);
    shale_arena_reset(NULL);
    shale_arena_destroy(NULL);
}

TEST(reset_keeps_the_cursor_and_reuses_its_chunk) {
    shale_arena *arena = new_arena();
    shale_arena_reset(arena);
    shale_arena_cursor *cursor = shale_arena_local(arena);
    const void *first = shale_arena_bump(cursor, 100, 4);
    assert_non_null(shale_arena_bump(cursor, MIB, 4));
    shale_arena_reset(arena);
    assert_ptr_equal(shale_arena_local(arena), cursor);
    assert_ptr_equal(shale_arena_bump(cursor, 100, 4), first);
    shale_arena_destroy(arena);
}

/* Allocates until the limit is reached, and returns how many bytes that took. */
static size_t exhaust(shale_arena *arena, size_t size) {
    size_t *newest = NULL;
    size_t count = 0;
    errno = 0;
    for (size_t *block; (block = shale_arena_alloc(arena, size, 8)) != NULL; newest = block) {
        block[0] = (size_t)newest;
        block[size / sizeof *block - 1] = count++;
        REQUIRE(count * size <= 32 * MIB);
    }
    REQUIRE(errno == ENOMEM);
    for (size_t left = count; left > 0; newest = (size_t *)newest[0])
        REQUIRE(newest[size / sizeof *newest - 1] == --left);
    return count * size;
}

static void exhaust_on_thread(void *arena) {
    REQUIRE(exhaust(arena, 1000) > 20 * MIB);
}

TEST(exhaustion_gives_null_and_memory_comes_back) {
    assert_int_equal(shale_configure("SHALE_LIMIT", "32M"), 0);
    for (int round = 0; round < 3; round++) {
        shale_arena *arena = new_arena();
        assert_true(exhaust(arena, 64) > 20 * MIB);
        assert_null(shale_malloc(512 * KIB)); /* The arena fell back on small chunks. */
        shale_arena_reset(arena);
        thread_run(exhaust_on_thread, arena);
        shale_arena_reset(arena);
        assert_true(exhaust(arena, 2 * MIB) > 16 * MIB);
        shale_arena_destroy(arena);
    }
    assert_int_equal(shale_configure("SHALE_LIMIT", "1024G"), 0);
}

enum { WORKERS = 40 };

static struct worker {
    struct thread thread;
    shale_arena *arena;
    const shale_arena_cursor *cursor;
    struct block blocks[1500];
} workers[WORKERS];
static atomic_uint arrivals;

static void meet(unsigned total) {
    atomic_fetch_add(&arrivals, 1);
    while (atomic_load(&arrivals) < total)
        thread_yield();
}

static void work(void *argument) {
    struct worker *worker = argument;
    meet(WORKERS);
    worker->cursor = shale_arena_local(worker->arena);
    fill(worker->arena, worker->blocks, COUNT_OF(worker->blocks), (uint64_t)(worker - workers));
    meet(2 * WORKERS);
    REQUIRE(shale_arena_local(worker->arena) == worker->cursor);
}

TEST(many_threads_share_one_arena) {
    shale_arena *arena = new_arena();
    for (int round = 0; round < 3; round++) {
        atomic_store(&arrivals, 0);
        for (size_t i = 0; i < WORKERS; i++) {
            workers[i].arena = arena;
            thread_start(&workers[i].thread, work, &workers[i]);
        }
        for (size_t i = 0; i < WORKERS; i++)
            thread_join(&workers[i].thread);
        for (size_t i = 0; i < WORKERS; i++) {
            verify(workers[i].blocks, COUNT_OF(workers[i].blocks));
            for (size_t other = 0; other < i; other++)
                assert_true(workers[i].cursor != workers[other].cursor);
        }
        shale_arena_reset(arena);
    }
    shale_arena_destroy(arena);
}

static void create_and_save(void *result) {
    shale_arena *arena = new_arena();
    REQUIRE(shale_arena_strdup(arena, "creator") != NULL);
    *(shale_arena **)result = arena;
}

TEST(arenas_outlive_their_creators_and_stay_apart) {
    static struct block blocks[2][2000];
    shale_arena *arenas[2];
    for (size_t i = 0; i < 2; i++) {
        thread_run(create_and_save, &arenas[i]);
        fill(arenas[i], blocks[i], COUNT_OF(blocks[i]), i);
    }
    shale_arena_reset(arenas[0]);
    fill(arenas[0], blocks[0], COUNT_OF(blocks[0]), 7);
    shale_arena_destroy(arenas[0]);
    verify(blocks[1], COUNT_OF(blocks[1]));
    shale_arena_destroy(arenas[1]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exhaustion_gives_null_and_memory_comes_back),
        cmocka_unit_test(blocks_are_aligned_and_apart),
        cmocka_unit_test(blocks_are_packed_and_a_big_one_wastes_no_chunk),
        cmocka_unit_test(chunks_start_small_and_grow),
        cmocka_unit_test(every_size_near_a_chunks_end_fits),
        cmocka_unit_test(every_power_of_two_alignment_works),
        cmocka_unit_test(zero_sizes_give_distinct_blocks),
        cmocka_unit_test(strings_are_saved),
        cmocka_unit_test(bad_requests_leave_the_arena_intact),
        cmocka_unit_test(reset_keeps_the_cursor_and_reuses_its_chunk),
        cmocka_unit_test(many_threads_share_one_arena),
        cmocka_unit_test(arenas_outlive_their_creators_and_stay_apart),
    };
    return run_listed_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
