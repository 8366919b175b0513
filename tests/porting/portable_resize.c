/* shale_aligned_calloc, shale_aligned_realloc and shale_resize, in whichever mode is on. Every free
 * names the size, which the hardened mode checks. No memset writes zeroes, which QEMU 7.2 cannot do
 * through a tagged pointer. */
#include "blocks.h"

#include <errno.h>
#include <shale.h>

#define assert_fails(call, error)                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        assert_false(call);                                                                        \
        assert_int_equal(errno, error);                                                            \
    } while (0)

static const size_t sizes[] = {1, 24, 100, 3000, 20000, 33000, 70000, 150000};
static const size_t alignments[] = {1, 16, 32, 256, 4 * KIB, 64 * KIB, 4 * MIB};

static size_t least(size_t left, size_t right) {
    return left < right ? left : right;
}

static void *filled(void *block, size_t size, int byte) {
    assert_non_null(block);
    assert_true(shale_usable_size(block) >= size);
    return memset(block, byte, size);
}

static size_t live_bytes(void) {
    shale_statistics heap;
    shale_stats(&heap, sizeof heap);
    return heap.live_bytes;
}

TEST(aligned_calloc_clears_used_memory) {
    for (size_t i = 0; i < COUNT_OF(alignments) * COUNT_OF(sizes); i++) {
        const size_t alignment = alignments[i / COUNT_OF(sizes)];
        const size_t size = sizes[i % COUNT_OF(sizes)];
        for (int round = 0; round < 3; round++) {
            void *const block = shale_aligned_calloc(alignment, 3, size);
            assert_true(is_aligned(block, alignment) && is_aligned(block, 16));
            assert_true(is_filled(block, 3 * size, 0));
            shale_free_aligned_sized(filled(block, 3 * size, 0xA5), alignment, 3 * size);
        }
    }
    void *const empty = shale_aligned_calloc(64, 0, SIZE_MAX);
    assert_true(is_aligned(empty, 64));
    shale_free_aligned_sized(empty, 64, 0);
}

TEST(aligned_realloc_aligns_any_block_and_keeps_its_contents) {
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        for (size_t pair = 0; pair < COUNT_OF(sizes) * COUNT_OF(sizes); pair++) {
            const size_t from = sizes[pair / COUNT_OF(sizes)];
            const size_t to = sizes[pair % COUNT_OF(sizes)];
            const int byte = (int)pair + 1;
            void *block = filled(shale_malloc(from), from, byte);
            block = shale_aligned_realloc(block, alignments[i], to);
            assert_true(is_aligned(block, alignments[i]));
            assert_true(is_filled(block, least(from, to), byte));
            block = shale_aligned_realloc(filled(block, to, byte + 1), alignments[i], from);
            assert_true(is_aligned(block, alignments[i]));
            assert_true(is_filled(block, least(from, to), byte + 1));
            shale_free_aligned_sized(filled(block, from, 1), alignments[i], from);
        }
    }
}

TEST(aligned_realloc_takes_null_and_zero_as_realloc_does) {
    shale_trim();
    const size_t before = live_bytes();
    void *const block = shale_aligned_realloc(NULL, 4 * KIB, MIB);
    assert_true(is_aligned(block, 4 * KIB));
    assert_null(shale_aligned_realloc(block, 4 * KIB, 0));
    shale_trim();
    assert_int_equal(live_bytes(), before);
}

/* A neighbour is made after each move, so that growth cannot count on an empty heap. */
static void grow_in_steps(size_t alignment, size_t from, size_t to, size_t step) {
    void *neighbours[100];
    size_t moves = 0;
    char *block = shale_aligned_alloc(alignment, from);
    assert_non_null(block);
    block[0] = 7;
    for (size_t size = from + step; size <= to; size += step) {
        const uintptr_t before = (uintptr_t)block;
        block = shale_aligned_realloc(block, alignment, size);
        assert_true(is_aligned(block, alignment) && block[0] == 7);
        block[size - 1] = 1;
        if ((uintptr_t)block != before) {
            assert_true(moves < COUNT_OF(neighbours));
            neighbours[moves++] = shale_malloc(100);
        }
    }
    shale_free(block);
    while (moves > 0)
        shale_free(neighbours[--moves]);
}

TEST(aligned_realloc_seldom_moves_a_growing_block) {
    grow_in_steps(64, 64, 4 * MIB, 512);
    grow_in_steps(64 * KIB, 64, 4 * MIB, 512);
    grow_in_steps(64 * KIB, 100 * MIB, 108 * MIB, 16 * KIB);
}

TEST(shrinking_gives_memory_back) {
    const size_t large[] = {12 * MIB, 100 * MIB};
    for (size_t i = 0; i < 2 * COUNT_OF(large); i++) {
        shale_trim();
        const size_t before = live_bytes();
        void *block = filled(shale_aligned_alloc(256, large[i / 2]), 100, 9);
        if (i % 2 == 0)
            assert_true(shale_resize(block, 100));
        else
            block = shale_aligned_realloc(block, 256, 100);
        assert_true(is_aligned(block, 256) && is_filled(block, 100, 9));
        shale_trim();
        assert_in_range(live_bytes(), before, before + 256 * KIB);
        shale_free_sized(block, 100);
    }
}

TEST(resize_works_in_place_or_changes_nothing) {
    for (size_t pair = 0; pair < COUNT_OF(sizes) * COUNT_OF(sizes); pair++) {
        const size_t from = sizes[pair / COUNT_OF(sizes)];
        const size_t to = sizes[pair % COUNT_OF(sizes)];
        void *const block = filled(shale_malloc(from), from, 3);
        void *const neighbour = filled(shale_malloc(from), from, 5);
        const size_t usable = shale_usable_size(block);
        errno = 0;
        const bool resized = shale_resize(block, to);
        assert_true(resized || (to > usable && errno == ENOMEM));
        assert_true(resized || shale_usable_size(block) == usable);
        const size_t size = resized ? to : from;
        assert_true(is_filled(block, least(from, size), 3));
        shale_free_sized(filled(block, size, 4), size);
        assert_true(is_filled(neighbour, from, 5));
        shale_free(neighbour);
    }
}

TEST(resize_regains_what_it_gave_up) {
    for (size_t size = 100; size < 15 * MIB; size *= 7) {
        void *const block = filled(shale_malloc(size), size, 5);
        assert_true(shale_resize(block, size / 3));
        assert_true(shale_resize(block, size));
        assert_true(is_filled(block, size / 3, 5));
        assert_true(shale_resize(filled(block, size, 6), 0));
        shale_free_sized(block, 0);
    }
}

TEST(bad_arguments_leave_the_block_intact) {
    const size_t bad_alignments[] = {0, 3, 24, 4097, SIZE_MAX};
    for (size_t size = 100; size < 10 * MIB; size *= 40) {
        void *const block = filled(shale_aligned_alloc(64, size), size, 7);
        for (size_t i = 0; i < COUNT_OF(bad_alignments); i++) {
            assert_fails(shale_aligned_calloc(bad_alignments[i], 1, 100), EINVAL);
            assert_fails(shale_aligned_realloc(block, bad_alignments[i], 100), EINVAL);
            assert_fails(shale_aligned_realloc(block, bad_alignments[i], 0), EINVAL);
        }
        for (size_t below = 0; below < (size_t)1 << 58; below = below * 16 + 1) {
            const size_t huge = opaque(SIZE_MAX - below);
            for (size_t i = 0; i < COUNT_OF(alignments); i++) {
                assert_fails(shale_aligned_calloc(alignments[i], 1, huge), ENOMEM);
                assert_fails(shale_aligned_calloc(alignments[i], huge, huge), ENOMEM);
                assert_fails(shale_aligned_realloc(block, alignments[i], huge), ENOMEM);
            }
            assert_fails(shale_resize(block, huge), ENOMEM);
        }
        assert_fails(shale_aligned_calloc(SIZE_MAX / 2 + 1, 1, 1), ENOMEM);
        assert_fails(shale_aligned_realloc(block, SIZE_MAX / 2 + 1, 1), ENOMEM);
        assert_true(is_filled(block, size, 7));
        shale_free_aligned_sized(block, 64, size);
    }
    assert_fails(shale_resize(NULL, 1), EINVAL);
}

TEST(the_limit_refuses_growth_and_allows_shrinking) {
    void *block = filled(shale_aligned_alloc(64 * KIB, 8 * MIB), 8 * MIB, 8);
    assert_int_equal(shale_configure("SHALE_LIMIT", "1M"), 0);
    assert_fails(shale_aligned_calloc(64, 16, MIB), ENOMEM);
    assert_fails(shale_aligned_realloc(block, 64, 16 * MIB), ENOMEM);
    assert_fails(shale_aligned_realloc(block, 64 * KIB, 16 * MIB), ENOMEM);
    assert_fails(shale_resize(block, 16 * MIB), ENOMEM);
    assert_true(is_filled(block, 8 * MIB, 8));
    block = shale_aligned_realloc(block, 64, 5000);
    assert_int_equal(shale_configure("SHALE_LIMIT", ""), 0);
    assert_true(is_aligned(block, 64) && is_filled(block, 5000, 8));
    shale_free_aligned_sized(block, 64, 5000);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligned_calloc_clears_used_memory),
        cmocka_unit_test(aligned_realloc_aligns_any_block_and_keeps_its_contents),
        cmocka_unit_test(aligned_realloc_takes_null_and_zero_as_realloc_does),
        cmocka_unit_test(aligned_realloc_seldom_moves_a_growing_block),
        cmocka_unit_test(shrinking_gives_memory_back),
        cmocka_unit_test(resize_works_in_place_or_changes_nothing),
        cmocka_unit_test(resize_regains_what_it_gave_up),
        cmocka_unit_test(bad_arguments_leave_the_block_intact),
        cmocka_unit_test(the_limit_refuses_growth_and_allows_shrinking),
    };
    return run_listed_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
