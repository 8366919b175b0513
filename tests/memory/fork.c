/* What the child of a fork pays for its parent's heap. */
#include "heap.h"

#include <malloc.h>

enum { GAPS = 48, GAP_SIZE = 64 * KIB, WRITTEN = GAPS * 60 * KIB };

static size_t private_bytes(void) {
    return number_after("/proc/self/smaps_rollup", "\nPrivate_Dirty:") * KIB;
}

static size_t copied_in_writing(size_t block_size) {
    const size_t before = private_bytes();
    fill_heap(WRITTEN, block_size);
    return growth(before, private_bytes());
}

/* Leaves a gap in about every 2 MiB of a dense heap. */
static void make_heap_with_gaps(void) {
    void *gaps[GAPS];
    for (size_t i = 0; i < GAPS; i++) {
        fill_heap(2 * MIB - GAP_SIZE, 240);
        gaps[i] = touched(GAP_SIZE);
    }
    for (size_t i = 0; i < GAPS; i++)
        free(gaps[i]);
}

static void assert_children_copy_little(void) {
    assert_in_range(measure_forked(copied_in_writing, 60 * KIB), 0, 3 * WRITTEN);
    assert_in_range(measure_forked(copied_in_writing, 500), 0, 3 * WRITTEN);
}

TEST(a_child_copies_only_what_it_writes) {
    make_heap_with_gaps();
    assert_children_copy_little();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_copies_only_what_it_writes),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
