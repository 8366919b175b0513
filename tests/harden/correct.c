/* Correct programs, which no mode may disturb, and what a program can see of hardening. */
#include "allocator.h"
#include "threads_portable.h"

#include <stdatomic.h>

static const size_t sizes[] = {1,     24,    32,         1000,      5000,    16376,   32760,
                               32761, 49144, 100 * 1000, 600 * KIB, 3 * MIB, 65 * MIB};

static uintptr_t address_of(const void *pointer) {
    return (uintptr_t)pointer << 8 >> 8;
}

/* Marks both ends of a block, or all of one that is small. Nothing here is a large memset to zero,
 * which QEMU 7.2 cannot do through a tagged pointer. */
static size_t next_offset(size_t offset, size_t size) {
    return offset == 2048 && size > 4096 ? size - 2048 : offset + 1;
}

static void fill(char *block, size_t size) {
    for (size_t offset = 0; offset < size; offset = next_offset(offset, size))
        block[offset] = (char)(offset % 251);
}

static bool is_filled(const char *block, size_t size, size_t kept) {
    for (size_t offset = 0; offset < size && offset < kept; offset = next_offset(offset, size))
        if (block[offset] != (char)(offset % 251))
            return false;
    return true;
}

static void use_all_of(char *block, size_t size) {
    assert_true(from_expected_allocator(block));
    const size_t usable = shale_usable_size(block);
    assert_true(hardened() ? usable == size : usable >= size);
    fill(block, usable);
    assert_true(is_filled(block, usable, usable));
    shale_free_sized(block, size);
}

TEST(the_usable_size_is_usable) {
    for (size_t size = 0; size < 40000; size += size < 600 ? 1 : 509)
        use_all_of(malloc(size), size);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        use_all_of(malloc(sizes[i]), sizes[i]);
    assert_true(!hardened() || shale_good_size(100) == 100);
}

TEST(aligned_blocks_are_aligned) {
    for (size_t alignment = 16; alignment <= 8 * MIB; alignment *= 2) {
        for (size_t i = 0; sizes[i] < MIB; i++) {
            char *const block = shale_aligned_alloc(alignment, sizes[i]);
            assert_int_equal((uintptr_t)block % alignment, 0);
            use_all_of(block, sizes[i]);
        }
    }
}

TEST(calloc_shows_no_poison) {
    for (size_t i = 0; sizes[i] < 4 * MIB; i++) {
        const size_t size = sizes[i];
        for (size_t round = 0; round < (size <= 1000 ? 300 : 20); round++) {
            char *const block = calloc(1, size);
            for (size_t offset = 0; offset < size; offset = next_offset(offset, size))
                assert_int_equal(block[offset], 0);
            use_all_of(block, size);
        }
    }
}

TEST(realloc_keeps_contents_between_any_sizes) {
    for (size_t from = 0; from < COUNT_OF(sizes); from++) {
        for (size_t to = 0; to < COUNT_OF(sizes); to++) {
            if ((sizes[from] > 4 * MIB || sizes[to] > 4 * MIB) && (from + to) % 6 != 0)
                continue;
            char *block = malloc(sizes[from]);
            fill(block, sizes[from]);
            block = shale_realloc(block, sizes[to]);
            assert_true(block != NULL && is_filled(block, sizes[from], sizes[to]));
            use_all_of(block, sizes[to]);
        }
    }
}

TEST(realloc_in_small_steps_seldom_moves) {
    char *block = NULL;
    size_t moves = 0;
    for (size_t size = 1; size < 6 * MIB; size += 101) {
        const uintptr_t before = address_of(block);
        block = shale_realloc(block, size);
        assert_true(block != NULL && (size == 1 || block[size - 102] == 'x'));
        block[size - 1] = 'x';
        moves += address_of(block) != before;
    }
    assert_in_range(moves, 1, 150);
    free(block);
}

TEST(a_failed_realloc_leaves_the_block) {
    for (size_t i = 0; sizes[i] < 4 * MIB; i++) {
        char *const block = malloc(sizes[i]);
        fill(block, sizes[i]);
        for (size_t shift = 0; shift < 20; shift++)
            assert_null(shale_realloc(block, SIZE_MAX >> shift));
        assert_true(is_filled(block, sizes[i], sizes[i]));
        use_all_of(block, sizes[i]);
    }
    for (size_t less = 0; less < 40; less++)
        assert_null(shale_malloc(SIZE_MAX - less));
}

TEST(live_blocks_survive_a_trim) {
    static char *blocks[2000];
    for (size_t round = 0; round < 3; round++) {
        const size_t size = sizes[round + 1];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            fill(blocks[i] = malloc(size), size);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            if (i % 300 != 0)
                free(blocks[i]);
        shale_trim();
        for (size_t i = 0; i < COUNT_OF(blocks); i += 300) {
            assert_true(is_filled(blocks[i], size, size));
            use_all_of(blocks[i], size);
        }
    }
}

/* Each block holds its own size. Some threads trim, which empties the others' quarantine. */
static void trade_blocks(void *seed) {
    static _Atomic(size_t *) shelf[64];
    uint64_t random = (uintptr_t)seed;
    for (size_t step = 0; step < 1500; step++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        const size_t size = 8 + (random >> 40) % ((size_t)16 << (random >> 32) % 17);
        size_t *const block = malloc(size);
        REQUIRE(block != NULL);
        ((char *)block)[size - 1] = 1;
        *block = size;
        size_t *const other = atomic_exchange(&shelf[random >> 58], block);
        if (other != NULL)
            shale_free_sized(other, *other);
        if (step % 500 == 499)
            shale_trim();
    }
}

TEST(threads_trade_blocks) {
    struct thread threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], trade_blocks, (void *)(i + 1));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(&threads[i]);
}

/* How many frees pass before a block's address is seen again, up to 2000. */
static size_t frees_until_reuse(size_t size) {
    shale_trim();
    void *block = malloc(size);
    const uintptr_t first = address_of(block);
    size_t count = 0;
    do {
        free(block);
        block = malloc(size);
    } while (++count < 2000 && address_of(block) != first);
    free(block);
    return count;
}

TEST(only_the_quarantine_delays_reuse) {
    assert_in_range(frees_until_reuse(100), hardened() ? 129 : 1, hardened() ? 400 : 1);
    assert_in_range(frees_until_reuse(5000), hardened() ? 9 : 1, hardened() ? 30 : 1);
    assert_in_range(frees_until_reuse(100000), hardened() ? 9 : 1, hardened() ? 20 : 1);
}

TEST(the_quarantine_yields_to_the_limit) {
    shale_trim();
    assert_int_equal(shale_configure("SHALE_LIMIT", "24M"), 0);
    for (size_t round = 0; round < 4; round++)
        use_all_of(malloc(14 * MIB), 14 * MIB);
    assert_int_equal(shale_configure("SHALE_LIMIT", "0"), 0);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_quarantine_delays_reuse),
        cmocka_unit_test(the_quarantine_yields_to_the_limit),
        cmocka_unit_test(the_usable_size_is_usable),
        cmocka_unit_test(aligned_blocks_are_aligned),
        cmocka_unit_test(calloc_shows_no_poison),
        cmocka_unit_test(realloc_keeps_contents_between_any_sizes),
        cmocka_unit_test(realloc_in_small_steps_seldom_moves),
        cmocka_unit_test(a_failed_realloc_leaves_the_block),
        cmocka_unit_test(live_blocks_survive_a_trim),
        cmocka_unit_test(threads_trade_blocks),
    };
    return RUN_ON_ALLOCATOR(tests, count, arguments);
}
