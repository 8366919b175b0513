/* The calls that every C library has. Where libraries differ, each is followed. */
#include "allocator.h"
#include "blocks.h"

#include <errno.h>
#include <malloc.h>

#ifdef _WIN32
#define usable_size _msize
#define aligned_new(alignment, size) _aligned_malloc(size, alignment)
#define aligned_delete _aligned_free
#define LARGEST_ALIGNMENT (16 * MIB) /* The CRT aligns by asking for that much more. */
#else
#define usable_size malloc_usable_size
#define aligned_new aligned_alloc
#define aligned_delete free
#define LARGEST_ALIGNMENT GIB
#endif

/* From each kind of block: slabs, spans and mappings of their own. */
static const size_t sizes[] = {1,        16,           17,        100,     257,         4000,
                               32 * KIB, 32 * KIB + 1, 200 * KIB, 1 * MIB, 5 * MIB + 3, 70 * MIB};

static const size_t impossible_sizes[] = {
    SIZE_MAX,     SIZE_MAX - 15,    SIZE_MAX - 4096, SIZE_MAX - 64 * KIB, SIZE_MAX - 4 * MIB,
    SIZE_MAX / 2, SIZE_MAX / 2 + 1, (size_t)1 << 62, (size_t)1 << 57};

#define assert_out_of_memory(call)                                                                 \
    do {                                                                                           \
        errno = 0;                                                                                 \
        assert_null(call);                                                                         \
        assert_int_equal(errno, ENOMEM);                                                           \
    } while (0)

TEST(every_size_is_aligned_and_usable) {
    for (size_t size = 1; size < 300 * KIB; size += 1 + size / 128) {
        void *blocks[3];
        for (int i = 0; i < 3; i++) {
            blocks[i] = malloc(size);
            assert_true(is_aligned(blocks[i], 16));
            assert_true(usable_size(blocks[i]) >= size);
            memset(blocks[i], i + 1, usable_size(blocks[i]));
        }
        for (int i = 0; i < 3; i++) {
            assert_true(is_filled(blocks[i], usable_size(blocks[i]), i + 1));
            free(blocks[i]);
        }
    }
}

TEST(every_kind_of_block_is_the_allocators) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *blocks[] = {malloc(sizes[i]), calloc(1, sizes[i]), realloc(NULL, sizes[i])};
        for (size_t j = 0; j < COUNT_OF(blocks); j++) {
            assert_true(is_aligned(blocks[j], 16));
            assert_true(from_expected_allocator(blocks[j]));
            free(blocks[j]);
        }
    }
    char *copy = strdup("made inside the C library");
    assert_true(from_expected_allocator(copy));
    free(copy);
}

TEST(zero_sizes_give_distinct_blocks) {
    void *blocks[] = {malloc(0), malloc(0), calloc(0, 8), calloc(8, 0), realloc(NULL, 0)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_true(is_aligned(blocks[i], 16));
        for (size_t j = 0; j < i; j++)
            assert_true(blocks[i] != blocks[j]);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    free(NULL);
}

TEST(realloc_to_zero) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *result = realloc(malloc(sizes[i]), 0);
#if defined(__GLIBC__) || defined(_WIN32)
        assert_null(result);
#else
        /* musl returns an empty block, and Shale does as glibc does. */
        assert_int_equal(result == NULL, on_shale());
        free(result);
#endif
    }
}

TEST(every_power_of_two_alignment_works) {
    for (size_t alignment = 1; alignment <= LARGEST_ALIGNMENT; alignment *= 2) {
        const size_t wanted[] = {1, 100, 5000, 100 * KIB, alignment < MIB ? 3 * alignment : MIB};
        for (size_t i = 0; i < COUNT_OF(wanted); i++) {
            void *first = aligned_new(alignment, wanted[i]);
            void *second = aligned_new(alignment, wanted[i]);
            assert_true(is_aligned(first, alignment) && is_aligned(second, alignment));
            assert_true(from_expected_allocator(first));
            memset(first, 1, wanted[i]);
            memset(second, 2, wanted[i]);
            assert_true(is_filled(first, wanted[i], 1));
            aligned_delete(first);
            aligned_delete(second);
        }
    }
}

/* Often enough for the guard to pick some. Their pages may be larger than they are. */
TEST(every_block_of_many_keeps_its_alignment) {
    for (size_t round = 0; round < 100000; round++) {
        void *const block = aligned_new(64, round % 2 == 0 ? 80 : 40016);
        assert_true(is_aligned(block, 64));
        aligned_delete(block);
    }
}

TEST(impossible_sizes_fail_with_enomem) {
    for (size_t i = 0; i < COUNT_OF(impossible_sizes); i++) {
        const size_t size = opaque(impossible_sizes[i]);
        assert_out_of_memory(malloc(size));
        assert_out_of_memory(calloc(1, size));
        assert_out_of_memory(calloc(size, 1));
        assert_out_of_memory(realloc(NULL, size));
#ifndef _WIN32
        assert_out_of_memory(aligned_alloc(64, size));
        assert_out_of_memory(aligned_alloc(4 * MIB, size));
#endif
    }
    assert_out_of_memory(calloc(opaque((size_t)1 << 32), (size_t)1 << 32));
    assert_out_of_memory(calloc(opaque(SIZE_MAX / 2 + 2), 2));
    assert_out_of_memory(calloc(opaque(SIZE_MAX), opaque(SIZE_MAX)));
    churn(1, 2000, 256 * KIB);
}

TEST(failed_realloc_keeps_the_block) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *block = malloc(sizes[i]);
        assert_non_null(block);
        memset(block, 0x5A, sizes[i]);
        for (size_t j = 0; j < COUNT_OF(impossible_sizes); j++)
            assert_out_of_memory(realloc(opaque_pointer(block), opaque(impossible_sizes[j])));
        assert_true(is_filled(block, sizes[i], 0x5A));
        assert_true(usable_size(block) >= sizes[i]);
        free(block);
    }
}

TEST(free_keeps_errno) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *blocks[300];
        const size_t count = sizes[i] > MIB ? 3 : COUNT_OF(blocks) / (1 + sizes[i] / (100 * KIB));
        for (size_t j = 0; j < count; j++)
            assert_non_null(blocks[j] = malloc(sizes[i]));
        errno = EDOM;
        for (size_t j = 0; j < count; j++)
            free(blocks[j]);
        free(NULL);
        assert_int_equal(errno, EDOM);
    }
}

TEST(calloc_zeroes_reused_memory) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *blocks[200];
        const size_t count = sizes[i] > 8 * MIB ? 1 : sizes[i] > 100 * KIB ? 6 : COUNT_OF(blocks);
        for (int round = 0; round < 3; round++) {
            for (size_t j = 0; j < count; j++) {
                assert_non_null(blocks[j] = calloc(1, sizes[i]));
                assert_true(is_filled(blocks[j], sizes[i], 0));
                memset(blocks[j], 0xFF, usable_size(blocks[j]));
            }
            for (size_t j = 0; j < count; j++)
                free(blocks[j]);
        }
    }
}

TEST(realloc_keeps_contents_between_any_two_sizes) {
    for (size_t from = 0; from < COUNT_OF(sizes); from++) {
        for (size_t to = 0; to < COUNT_OF(sizes); to++) {
            const size_t shared = sizes[from] < sizes[to] ? sizes[from] : sizes[to];
            const int byte = (int)(from * 16 + to + 1);
            void *block = malloc(sizes[from]);
            assert_non_null(block);
            memset(block, byte, shared);
            unsigned char *resized = realloc(block, sizes[to]);
            assert_true(is_aligned(resized, 16));
            assert_true(usable_size(resized) >= sizes[to]);
            assert_true(is_filled(resized, shared, byte));
            resized[sizes[to] - 1] = 0;
            free(resized);
        }
    }
}

TEST(random_calls_keep_blocks_apart) {
    static void *blocks[2000];
    uint64_t seed = 7;
    for (int step = 0; step < 60000; step++) {
        void **slot = &blocks[next_random(&seed) % COUNT_OF(blocks)];
        const size_t size = random_size(&seed, step % 128 == 0 ? 4 * MIB : 8 * KIB);
        if (*slot != NULL && next_random(&seed) % 3 == 0) {
            *slot = stamped_resize(*slot, size);
            continue;
        }
        stamped_free(*slot);
        *slot = step % 2 == 0 ? malloc(size) : calloc(size, 1);
        assert_true(*slot != NULL && (step % 2 == 0 || is_filled(*slot, size, 0)));
        stamp(*slot, size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        stamped_free(blocks[i]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_is_aligned_and_usable),
        cmocka_unit_test(every_kind_of_block_is_the_allocators),
        cmocka_unit_test(zero_sizes_give_distinct_blocks),
        cmocka_unit_test(realloc_to_zero),
        cmocka_unit_test(every_power_of_two_alignment_works),
        cmocka_unit_test(every_block_of_many_keeps_its_alignment),
        cmocka_unit_test(impossible_sizes_fail_with_enomem),
        cmocka_unit_test(failed_realloc_keeps_the_block),
        cmocka_unit_test(free_keeps_errno),
        cmocka_unit_test(calloc_zeroes_reused_memory),
        cmocka_unit_test(realloc_keeps_contents_between_any_two_sizes),
        cmocka_unit_test(random_calls_keep_blocks_apart),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
