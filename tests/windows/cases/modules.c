/* With the CRT in a DLL, every module shares the one heap. */
#include "neighbour.h"
#include "support.h"

#include <direct.h>

static struct neighbour *late_neighbour(void) {
    return ((struct neighbour * (*)(void)) exported(LoadLibraryA("late.dll"), "neighbour"))();
}

static void trade_with(const struct neighbour *other) {
    for (size_t size = 16; size < 100 * MIB; size *= 5) {
        void *theirs = stamp(other->allocate(size), size);
        void *ours = stamped_new(size);
        REQUIRE(from_expected_allocator(theirs) && from_expected_allocator(ours));
        REQUIRE(other->size_of(ours) == size && _msize(theirs) == size);
        stamped_free(stamped_resize(theirs, 2 * size));
        memset(ours, 3, size);
        ours = other->reallocate(ours, 2 * size);
        REQUIRE(from_expected_allocator(ours) && is_filled(ours, size, 3));
        other->release(ours);
    }
}

TEST(blocks_cross_to_and_from_a_dll_loaded_before) {
    trade_with(neighbour());
}

TEST(blocks_cross_to_and_from_a_dll_loaded_after) {
    const struct neighbour *late = late_neighbour();
    assert_true(late != neighbour());
    assert_true(from_expected_allocator(late->made_when_loaded));
    free(late->made_when_loaded);
    trade_with(late);
}

/* The CRT's own function, as any DLL calls it. */
TEST(the_crts_aligned_recalloc_clears_all_that_is_new) {
    if (on_wines_crt())
        return;
    char *(*const resize)(void *, size_t, size_t, size_t) =
        (char *(*)(void *, size_t, size_t, size_t))exported(GetModuleHandleA("ucrtbase.dll"),
                                                            "_aligned_recalloc");
    for (size_t alignment = 8; alignment <= 256; alignment *= 2) {
        for (size_t size = 4; size < 300; size++) {
            const size_t steps[] = {size, size - 3, size + 1, size + 50};
            char *block = NULL;
            soil(size + alignment);
            for (size_t i = 0, old = 0; i < COUNT_OF(steps); old = steps[i++]) {
                block = resize(block, steps[i], 1, alignment);
                const size_t kept = old < steps[i] ? old : steps[i];
                REQUIRE(from_expected_allocator(block) && is_filled(block, kept, 1));
                REQUIRE(is_filled(block + kept, steps[i] - kept, 0));
                memset(block, 1, steps[i]);
            }
            _aligned_free(block);
        }
    }
}

TEST(a_block_from_before_the_override_is_forwarded) {
    char *block = neighbour()->made_when_loaded;
    assert_false(owned_by_shale(block));
    assert_int_equal(_msize(block), 100);
    assert_non_null(block = realloc(opaque_pointer(block), 5000));
    assert_non_null(block = neighbour()->reallocate(block, 70000));
    assert_true(is_filled(block, 100, 9));
    neighbour()->release(block);
}

TEST(the_crts_own_allocations_are_the_allocators) {
    void *blocks[] = {_getcwd(NULL, 0), _wcsdup(L"wide"), _fullpath(NULL, "file", 0)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_true(from_expected_allocator(blocks[i]));
        free(blocks[i]);
    }
    /* This resizes the environment, which the CRT may have built before the override. */
    assert_int_equal(_putenv("A_NEW_VARIABLE=value"), 0);
    assert_true(from_expected_allocator(getenv("A_NEW_VARIABLE")) || on_wines_crt());
    assert_int_equal(_heapchk(), _HEAPOK);
}

TEST(the_cxx_runtimes_allocations_are_the_allocators) {
    const HMODULE runtime = LoadLibraryA("msvcp140.dll");
    void *mutex = NULL;
    assert_int_equal(((int (*)(void **, int))exported(runtime, "_Mtx_init"))(&mutex, 2), 0);
    assert_true(from_expected_allocator(mutex));
    ((void (*)(void *))exported(runtime, "_Mtx_destroy"))(mutex);
}

/* Wine quietly falls back on its own DLLs, which it marks. */
TEST(the_crt_is_the_expected_one) {
    const char *const crt = (const char *)GetModuleHandleA("ucrtbase.dll");
    assert_non_null(crt);
    assert_int_equal(memcmp(crt + 64, "Wine builtin", 12) == 0, on_wines_crt());
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_cross_to_and_from_a_dll_loaded_before),
        cmocka_unit_test(blocks_cross_to_and_from_a_dll_loaded_after),
        cmocka_unit_test(the_crts_aligned_recalloc_clears_all_that_is_new),
        cmocka_unit_test(a_block_from_before_the_override_is_forwarded),
        cmocka_unit_test(the_crts_own_allocations_are_the_allocators),
        cmocka_unit_test(the_cxx_runtimes_allocations_are_the_allocators),
        cmocka_unit_test(the_crt_is_the_expected_one),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
