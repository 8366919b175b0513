/* Where huge pages are used, and what they must not cost. */
#include "heap.h"
#include "smaps.h"

#include <malloc.h>

static void print_huge_in_dense_heap(void) {
    prove_allocator();
    fill_heap(96 * MIB, 1000);
    printf("%zu", huge_page_bytes() / MIB);
}

static void print_huge_in_small_heap(void) {
    prove_allocator();
    fill_heap(MIB, 1000);
    printf("%zu", huge_page_bytes() / MIB);
}

static void require_huge_pages(void) {
    char *probe = mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(probe != MAP_FAILED);
    madvise(probe, 64 * MIB, MADV_HUGEPAGE);
    memset(probe, 1, 64 * MIB);
    if (page_size() != 4 * KIB || huge_page_bytes() < 60 * MIB)
        skip_because("this machine has no 2 MiB transparent huge pages to give");
    munmap(probe, 64 * MIB);
}

TEST(huge_pages_follow_the_setting) {
    require_huge_pages();
    assert_in_range(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=auto"), 32, 104);
    assert_in_range(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=Always"), 32, 104);
    assert_int_equal(measure("print_huge_in_dense_heap", "SHALE_HUGE_PAGES=NEVER"), 0);
    assert_int_equal(measure("print_huge_in_small_heap", "SHALE_HUGE_PAGES=auto"), 0);
    assert_int_equal(shale_configure("SHALE_HUGE_PAGES", "never"), 0);
    fill_heap(32 * MIB, 1000);
    assert_int_equal(huge_page_bytes(), 0);
}

/* Whether even a kernel set to "always" would keep huge pages away from this address. */
static bool refuses_huge_pages(const void *address) {
    return is_mapped_with_flag(address, " nh");
}

TEST(sparse_and_purged_memory_refuses_huge_pages) {
    require_huge_pages();
    for (size_t size = 16; size <= 256 * MIB; size *= 16)
        assert_true(refuses_huge_pages(calloc(1, size)));
    void *survivors[32];
    void *heaps[COUNT_OF(survivors)];
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        heaps[i] = fill_heap(2 * MIB, 1000);
        survivors[i] = stamped_new(1000);
    }
    for (size_t i = 0; i < COUNT_OF(survivors); i++)
        free_heap(heaps[i]);
    malloc_trim(0);
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        assert_true(refuses_huge_pages(survivors[i]));
        stamped_free(survivors[i]);
    }
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_huge_in_dense_heap),
                                   SCENE(print_huge_in_small_heap)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(huge_pages_follow_the_setting),
        cmocka_unit_test(sparse_and_purged_memory_refuses_huge_pages),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
