/* The shale_ functions, given blocks whose exact size the Windows CRT relies on. */
#include "blocks.h"

#include <malloc.h>
#include <shale.h>

/* _recalloc clears from _msize upwards, so a stale size would lose data or show old bytes. */
static void check_recalloc(void *block, size_t size) {
    assert_non_null(block);
    char *const grown = _recalloc(memset(block, 2, size), 2, size);
    assert_true(grown != NULL && is_filled(grown, size, 2) && is_filled(grown + size, size, 0));
    free(grown);
}

TEST(the_crt_follows_the_new_size) {
    for (size_t size = 100; size < 10 * MIB; size *= 30) {
        const size_t good = shale_good_size(size);
        void *block = malloc(size);
        assert_true(shale_resize(block, good));
        check_recalloc(block, good);
        check_recalloc(shale_realloc(malloc(size), good), good);
        check_recalloc(shale_aligned_realloc(malloc(size), 32, good), good);
        shale_free(malloc(size));
        check_recalloc(shale_malloc(good), good);
        free(malloc(good - 8));
        block = shale_malloc(good);
        assert_int_equal(_msize(block), good);
        free(block);
        check_recalloc(shale_malloc(size), size);
        block = malloc(size);
        assert_non_null(block);
        memset(block, 1, size);
        assert_true(shale_resize(block, size - 50));
        check_recalloc(block, size - 50);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_crt_follows_the_new_size)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
