/* The shale_ functions, from libshale.a, beside glibc's malloc. */
#include "allocator.h"
#include "blocks.h"
#include "child_process.h"

#include <errno.h>
#include <shale.h>
#include <sys/auxv.h>

#define assert_fails(call, error)                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        assert_null(call);                                                                         \
        assert_int_equal(errno, error);                                                            \
    } while (0)

TEST(the_version_matches_the_header) {
    char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", SHALE_VERSION_MAJOR, SHALE_VERSION_MINOR,
             SHALE_VERSION_PATCH);
    assert_string_equal(SHALE_VERSION, text);
    assert_string_equal(shale_version(), text);
}

TEST(the_family_allocates_resizes_and_frees) {
    for (size_t size = 0; size < 80 * MIB; size = size * 3 + 1) {
        char *block = shale_calloc(size, 1);
        assert_true(is_aligned(block, 16) && is_filled(block, size, 0));
        assert_true(shale_usable_size(block) >= size);
        memset(block, 1, size);
        block = shale_reallocarray(block, size + 1, 2);
        assert_true(is_filled(block, size, 1));
        block = shale_realloc(block, size / 2 + 1);
        assert_true(is_filled(block, size / 2, 1));
        errno = EDOM;
        shale_free_sized(block, size / 2 + 1);
        shale_free_sized(shale_malloc(size), size);
        shale_free(NULL);
        assert_int_equal(errno, EDOM);
        assert_null(shale_realloc(shale_realloc(NULL, size), 0));
    }
    assert_int_equal(shale_usable_size(NULL), 0);
}

TEST(aligned_forms_align) {
    for (size_t alignment = 1; alignment <= GIB; alignment *= 2) {
        void *block = shale_aligned_alloc(alignment, 100);
        assert_true(is_aligned(block, alignment));
        shale_free_aligned_sized(stamp(block, 100), alignment, 100);
        const int error = shale_posix_memalign(&block, alignment, 100);
        assert_int_equal(error, alignment < sizeof(void *) ? EINVAL : 0);
        if (error == 0) {
            assert_true(is_aligned(block, alignment));
            shale_free(block);
        }
    }
}

TEST(bad_sizes_and_alignments_leave_the_heap_whole) {
    void *block = stamp(shale_malloc(100), 100);
    void *result = NULL;
    const size_t alignments[] = {0, 3, 24, 4097, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        assert_fails(shale_aligned_alloc(alignments[i], 100), EINVAL);
        assert_int_equal(shale_posix_memalign(&result, alignments[i], 100), EINVAL);
    }
    for (size_t below = 0; below < (size_t)1 << 62; below = below * 4 + 1) {
        const size_t size = opaque(SIZE_MAX - below);
        assert_fails(shale_malloc(size), ENOMEM);
        assert_fails(shale_calloc(size, 3), ENOMEM);
        assert_fails(shale_realloc(block, size), ENOMEM);
        assert_fails(shale_reallocarray(block, size, size), ENOMEM);
        assert_fails(shale_aligned_alloc(GIB, size), ENOMEM);
        assert_int_equal(shale_posix_memalign(&result, 64, size), ENOMEM);
        assert_true(shale_good_size(size) >= size);
    }
    assert_null(result);
    stamped_check(block);
    shale_free(block);
}

TEST(a_good_size_wastes_nothing) {
    for (size_t size = 1; size < 200 * MIB; size += 1 + size / 16) {
        const size_t good = shale_good_size(size);
        assert_in_range(good, size, size + size / 2 + 16);
        assert_int_equal(shale_good_size(good), good);
        void *block = shale_malloc(good);
        assert_int_equal(shale_usable_size(block), good);
        void *const smaller = shale_malloc(size);
        assert_true(shale_usable_size(smaller) >= good);
        shale_free(smaller);
        shale_free(block);
    }
}

TEST(ownership_is_known_for_any_address) {
    for (size_t size = 1; size < 200 * MIB; size *= 5) {
        char *ours = shale_malloc(size);
        char *theirs = calloc(1, size);
        assert_true(shale_owns(ours) && shale_owns(ours + size / 2) && shale_owns(ours + size - 1));
        assert_false(shale_owns(theirs) || shale_owns(theirs + size - 1));
        for (unsigned bit = 48; bit < 56; bit++)
            assert_false(shale_owns((void *)((uintptr_t)ours ^ (uintptr_t)1 << bit)));
        shale_free(ours);
        free(theirs);
    }
    const int local = 0;
    assert_false(shale_owns(&local) || shale_owns(&environ) || shale_owns(NULL));
    assert_false(shale_owns((void *)UINTPTR_MAX));
}

TEST(trim_says_how_much_it_released) {
    void *blocks[256];
    assert_int_equal(shale_configure("SHALE_RETAIN", "1G"), 0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = stamp(shale_malloc(100 * KIB), 100 * KIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        shale_free(blocks[i]);
    const size_t before = resident_bytes();
    assert_in_range(shale_trim(), 20 * MIB, 36 * MIB);
    assert_in_range(resident_bytes(), 0, before - 20 * MIB);
    assert_int_equal(shale_trim(), 0);
}

static void print_whether_limited(void) {
    printf("%d %lu", shale_malloc(100 * MIB) == NULL, getauxval(AT_SECURE));
}

/* The kernel treats an exec with differing real and effective users as it does a set-uid file. */
static void differ_in_real_user(void) {
    if (geteuid() != 0 || setresuid(65534, 0, 0) != 0)
        skip_because("only root can start a set-uid process");
}

TEST(set_uid_programs_ignore_the_settings) {
    struct launch launch = {.scene = "print_whether_limited",
                            .environment = {"SHALE_LIMIT=50M", "SHALE_MISSPELT=1"}};
    struct outcome outcome = run_scene(launch);
    assert_string_equal(outcome.output, "1 0");
    assert_non_null(strstr(outcome.errors, "shale: ignoring SHALE_MISSPELT"));
    assert_non_null(strstr(outcome.errors, "shale: SHALE_LIMIT refused"));
    launch.prepare = differ_in_real_user;
    outcome = run_scene(launch);
    assert_success(outcome);
    assert_string_equal(outcome.output, "0 1");
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_whether_limited)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_version_matches_the_header),
        cmocka_unit_test(the_family_allocates_resizes_and_frees),
        cmocka_unit_test(aligned_forms_align),
        cmocka_unit_test(bad_sizes_and_alignments_leave_the_heap_whole),
        cmocka_unit_test(a_good_size_wastes_nothing),
        cmocka_unit_test(ownership_is_known_for_any_address),
        cmocka_unit_test(trim_says_how_much_it_released),
        cmocka_unit_test(set_uid_programs_ignore_the_settings),
    };
    return run_listed_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
