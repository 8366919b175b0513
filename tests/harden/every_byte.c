/* The hardened mode at every size and offset. A process for each would be too slow, so these tests
 * jump out of the abort and carry on. */
#include "allocator.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static sigjmp_buf escape;

static void on_abort(int number) {
    siglongjmp(escape, number);
}

static bool is_reported(void (*action)(void *), void *block) {
    static int quiet = -1;
    if (quiet < 0)
        quiet = open("/dev/null", O_WRONLY);
    const int errors = dup(STDERR_FILENO);
    dup2(quiet, STDERR_FILENO);
    signal(SIGABRT, on_abort);
    volatile bool reported = true;
    if (sigsetjmp(escape, 1) == 0) {
        action(block);
        reported = false;
    }
    signal(SIGABRT, SIG_DFL);
    dup2(errors, STDERR_FILENO);
    close(errors);
    return reported;
}

static void assert_overflow_is_seen(char *block, size_t offset, char value) {
    const char before = block[offset];
    block[offset] = value;
    assert_true(is_reported(shale_free, block));
    block[offset] = before;
}

TEST(one_byte_past_any_size) {
    static const char values[] = {0, 1, 'A', '\n', 0x7f, (char)0xaa, (char)0xcc, (char)0xff};
    for (size_t size = 0; size < 70000; size += size < 1100 || size / 64 == 511 ? 1 : 61) {
        char *const block = shale_malloc(size);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            assert_overflow_is_seen(block, size, values[i]);
        assert_false(is_reported(shale_free, block));
    }
}

TEST(any_byte_up_to_the_next_block) {
    for (size_t size = 0; size <= 248; size++) {
        char *const block = shale_malloc(size);
        for (size_t offset = size; offset < (size + 8 + 15) / 16 * 16; offset++)
            assert_overflow_is_seen(block, offset, (char)~block[offset]);
        assert_false(is_reported(shale_free, block));
    }
}

TEST(any_interior_pointer) {
    for (size_t size = 1; size < 70000; size += size / 4 + 1) {
        char *const block = shale_malloc(size);
        for (size_t offset = 1; offset < size; offset += offset < 64 ? 1 : 16)
            assert_true(is_reported(shale_free, block + offset));
        assert_false(is_reported(shale_free, block));
    }
}

static void trim(void *unused) {
    (void)unused;
    shale_trim();
}

TEST(a_stale_write_at_any_offset) {
    static const size_t sizes[] = {1, 8, 9, 24, 40, 120, 136, 152, 168, 1000, 32760, 40000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t size = sizes[i];
        for (size_t at = 0; at < size; at += at < 100 || at + 400 > size ? 1 : 251) {
            char *const block = shale_malloc(size);
            shale_free(block);
            block[at] = 0;
            assert_true(is_reported(trim, NULL));
        }
    }
    assert_false(is_reported(trim, NULL));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_byte_past_any_size),
        cmocka_unit_test(any_byte_up_to_the_next_block),
        cmocka_unit_test(any_interior_pointer),
        cmocka_unit_test(a_stale_write_at_any_offset),
    };
    REQUIRE(hardened());
    return RUN_ON_ALLOCATOR(tests, count, arguments);
}
