/* The tags themselves, read back from memory. Needs SHALE_MTE and a processor that has it. */
#include "allocator.h"
#include "threads_portable.h"

static unsigned pointer_tag(const char *pointer) {
    return (uintptr_t)pointer >> 56 & 15;
}

static unsigned memory_tag(const char *address) {
    register const char *pointer __asm__("x0") = address;
    __asm__ volatile(".inst 0xd9600000 // ldg x0, [x0]" : "+r"(pointer) : : "memory");
    return pointer_tag(pointer);
}

static size_t grains(size_t size) {
    return (size + 15) / 16 * 16;
}

static bool is_tagged(const char *block, size_t size, unsigned tag) {
    for (size_t offset = 0; offset < size; offset += offset < 4096 ? 16 : 4096)
        if (memory_tag(block + offset) != tag)
            return false;
    return memory_tag(block + size - 1) == tag;
}

static void assert_stands_alone(const char *block, size_t size) {
    assert_true(pointer_tag(block) != 0 && is_tagged(block, size, pointer_tag(block)));
    assert_true(memory_tag(block + grains(size)) != pointer_tag(block));
}

TEST(neighbours_differ) {
    static const size_t sizes[] = {16, 48, 40, 1024, 5120, 32768, 49152, 65536 - 8};
    static char *blocks[COUNT_OF(sizes)][2500];
    for (size_t round = 0; round < 2500; round++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            if (round * sizes[i] < 3 * MIB)
                blocks[i][round] = malloc(sizes[i]);
    size_t touching = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t round = 0; round < 2500 && blocks[i][round] != NULL; round++) {
            const char *const end = blocks[i][round] + grains(sizes[i]);
            if ((uintptr_t)end % (128 * KIB) == 0)
                continue; /* The heap's committed part may end here. */
            assert_stands_alone(blocks[i][round], sizes[i]);
            touching += memory_tag(end) != 0;
        }
    }
    assert_true(touching > 1000);
}

TEST(a_freed_block_loses_its_tag) {
    shale_free(shale_malloc(MIB)); /* After this, lesser blocks get no mapping that would go. */
    for (size_t size = 1; size < 400 * KIB; size += size / 3 + 1) {
        char *const block = shale_malloc(size);
        shale_free(block);
        assert_true(pointer_tag(block) != 0 && is_tagged(block, size, 0));
    }
}

TEST(a_reused_block_gets_another_tag) {
    unsigned seen = 0;
    for (size_t size = 16; size < 100000 && !hardened(); size *= 8) {
        char *old = shale_malloc(size);
        size_t reuses = 0; /* The address may change while the thread's cache is growing. */
        for (size_t round = 0; round < 250; round++) {
            shale_free(old);
            char *const block = shale_malloc(size);
            const bool reused = (uintptr_t)block << 8 == (uintptr_t)old << 8;
            assert_true(!reused || pointer_tag(block) != pointer_tag(old));
            reuses += reused;
            seen |= 1U << pointer_tag(old = block);
        }
        assert_in_range(reuses, 200, 250);
    }
    assert_true(hardened() || __builtin_popcount(seen) >= 6);
}

TEST(tags_follow_realloc) {
    static const size_t sizes[] = {40,      33,      20,       200,      40000,   45000, 35000,
                                   3 * MIB, 5 * MIB, 66 * MIB, 70 * MIB, 4 * MIB, 50000, 100};
    char *block = NULL;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        block = shale_realloc(block, sizes[i]);
        assert_stands_alone(block, sizes[i]);
        block[sizes[i] - 1] = 1;
    }
    free(block);
}

TEST(purged_memory_is_tagged_again) {
    static char *blocks[400];
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = blocks[i] != NULL ? blocks[i] : malloc(i % 2 ? 3000 : 70000);
        for (size_t i = round; i < COUNT_OF(blocks); i += i % 37 == 0 ? 2 : 1) {
            free(blocks[i]);
            blocks[i] = NULL;
        }
        assert_true(shale_trim() > 0);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            if (blocks[i] != NULL)
                assert_stands_alone(blocks[i], i % 2 ? 3000 : 70000);
    }
}

static void allocate_there(void *result) {
    *(char **)result = malloc(100);
}

TEST(new_threads_tag) {
    char *block;
    thread_run(allocate_there, &block);
    assert_stands_alone(block, 100);
    free(block);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_block_gets_another_tag),
        cmocka_unit_test(a_freed_block_loses_its_tag),
        cmocka_unit_test(neighbours_differ),
        cmocka_unit_test(tags_follow_realloc),
        cmocka_unit_test(purged_memory_is_tagged_again),
        cmocka_unit_test(new_threads_tag),
    };
    return RUN_ON_ALLOCATOR(tests, count, arguments);
}
