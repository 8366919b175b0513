/* Blocks of 4 MiB or more: where their huge pages lie, and what ends when they are freed. */
#include "heap.h"
#include "smaps.h"

#define SIZES 4 * MIB, 5 * MIB + 100, 16 * MIB, 33 * MIB, 100 * MIB - 1
enum { SMALL_END = 512 * KIB, HUGE_PAGE = 2 * MIB };

static size_t on_small_pages(void *block, size_t size) {
    const size_t before = huge_page_bytes();
    touch_pages(block, size);
    return growth(growth(before, huge_page_bytes()), size);
}

static size_t small_part_of_malloc(size_t size) {
    return on_small_pages(malloc(size), size);
}

static size_t small_part_of_aligned(size_t alignment) {
    return on_small_pages(aligned_alloc(alignment, 24 * MIB), 24 * MIB);
}

static size_t small_part_of_calloc(size_t size) {
    return on_small_pages(calloc(1, size), size);
}

TEST(the_inside_of_a_filled_array_lies_on_huge_pages) {
    require_huge_pages();
    ASSERT_EACH_WITHIN(small_part_of_malloc, SMALL_END, 2 * SMALL_END + HUGE_PAGE + MIB, SIZES);
    ASSERT_EACH_WITHIN(small_part_of_aligned, SMALL_END, 2 * HUGE_PAGE, 64, 4 * KIB, 2 * MIB);
}

/* A page at each end and the two that lie farthest in, as a stack or a buffer might use. */
static size_t pages_for_the_ends_of(size_t size) {
    enum { COUNT = 16, REACH = SMALL_END - 8 * KIB };
    const size_t before = held();
    for (int i = 0; i < COUNT; i++) {
        char *block = overcommitted(size);
        block[0] = block[REACH] = block[size - REACH] = block[size - 1] = 1;
    }
    return growth(before, held()) / page_size() / COUNT;
}

TEST(the_ends_of_an_array_lie_on_small_pages) {
    ASSERT_EACH_WITHIN(pages_for_the_ends_of, 1, 8, SIZES);
}

TEST(an_array_that_is_never_touched_costs_nothing_after_filled_ones) {
    void *arrays[16];
    const size_t before = held();
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        arrays[i] = touch_pages(malloc(8 * MIB), 8 * MIB);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        overcommitted(8 * MIB);
    assert_in_range(growth(before, held()), 0, 2 * MIB);
}

static size_t advice_on_calloc(size_t size) {
    const char *const block = calloc(1, size);
    const char *const middle = block + size / 2;
    REQUIRE(is_mapped_with_flag(middle, " wr"));
    return is_mapped_with_flag(middle, " hg") + is_mapped_with_flag(middle, " nh");
}

TEST(the_kernels_mode_decides_for_an_array_from_calloc) {
    require_huge_pages();
    ASSERT_EACH_WITHIN(advice_on_calloc, 0, 0, SIZES);
    if (huge_pages_are_the_default())
        ASSERT_EACH_WITHIN(small_part_of_calloc, 0, 2 * HUGE_PAGE, 16 * MIB, 100 * MIB);
    else
        ASSERT_EACH_WITHIN(small_part_of_calloc, 16 * MIB, 16 * MIB, 16 * MIB);
}

TEST(the_setting_decides_for_every_array) {
    require_huge_pages();
    configure_or_stop("SHALE_HUGE_PAGES", "always");
    ASSERT_EACH_WITHIN(small_part_of_malloc, 0, 2 * HUGE_PAGE, 16 * MIB, 100 * MIB);
    ASSERT_EACH_WITHIN(small_part_of_calloc, 0, 2 * HUGE_PAGE, 16 * MIB, 100 * MIB);
    configure_or_stop("SHALE_HUGE_PAGES", "never");
    ASSERT_EACH_WITHIN(small_part_of_malloc, 16 * MIB, 16 * MIB, 16 * MIB);
    ASSERT_EACH_WITHIN(small_part_of_calloc, 16 * MIB, 16 * MIB, 16 * MIB);
}

enum { ISOLATED = 40 * MIB };

/* Returns a whole page in the middle of a new array, in a loop that has earned its reuse. */
static char *reuse_after(void (*change)(void *page)) {
    forgo_huge_pages();
    size_t faults = 0;
    for (int round = 0; round < EARNING_ROUNDS; round++) {
        faults = page_faults();
        free(touch_pages(malloc(ISOLATED), ISOLATED));
    }
    REQUIRE(page_faults() - faults < ISOLATED / page_size() / 10);
    char *block = malloc(ISOLATED);
    change(block + ISOLATED / 2 - (uintptr_t)block % page_size());
    free(block);
    block = touch_pages(malloc(ISOLATED), ISOLATED);
    return block + ISOLATED / 2 - (uintptr_t)block % page_size();
}

static int advice;

static void advise_page(void *page) {
    if ((advice == 0 ? mlock(page, 1) : madvise(page, page_size(), advice)) != 0)
        skip_because("this machine refuses the advice");
}

static size_t flags_left_by(size_t given) {
    advice = (int)given;
    const char *const page = reuse_after(advise_page);
    const char *const flags[] = {" dc", " wf", " dd", " rr", " sr", " lo"};
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        left += is_mapped_with_flag(page, flags[i]);
    return left;
}

/* glibc unmaps every block over 32 MiB, and programs rely on what that undoes. 0 is for a lock. */
TEST(advice_ends_with_an_array_that_a_loop_reuses) {
    ASSERT_EACH_WITHIN(flags_left_by, 0, 0, MADV_DONTFORK, MADV_WIPEONFORK, MADV_DONTDUMP,
                       MADV_RANDOM, 0);
}

/* glibc would map this block, since it is far larger than any that has been freed. */
static size_t is_kept_from_children_after_growth(size_t by_realloc) {
    enum { USUAL = 5 * MIB, GROWN = 24 * MIB };
    for (int round = 0; round < EARNING_ROUNDS; round++)
        free_heap(fill_heap(GROWN, USUAL));
    char *const block = by_realloc ? realloc(malloc(USUAL), GROWN) : malloc(GROWN);
    advice = MADV_DONTFORK;
    const uintptr_t advised = ((uintptr_t)block + GROWN / 2) / page_size() * page_size();
    advise_page((void *)advised);
    free(block);
    return is_mapped_with_flag((const void *)advised, " dc");
}

TEST(advice_ends_with_an_array_that_outgrew_a_kept_mapping) {
    ASSERT_EACH_WITHIN(is_kept_from_children_after_growth, 0, 0, false, true);
}

static int protection;

static void protect_page(void *page) {
    REQUIRE(mprotect(page, page_size(), protection) == 0);
}

static size_t is_ordinary_after(size_t given) {
    protection = (int)given;
    const char *const page = reuse_after(protect_page);
    return is_mapped_with_flag(page, " wr") && !is_mapped_with_flag(page, " ex");
}

TEST(protection_ends_with_an_array_that_a_loop_reuses) {
    ASSERT_EACH_WITHIN(is_ordinary_after, 1, 1, PROT_NONE, PROT_READ, PROT_READ | PROT_EXEC);
}

static int mapped_file;

static void map_file_over_page(void *page) {
    REQUIRE(mmap(page, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, mapped_file,
                 0) == page);
}

static size_t bytes_changed_in_file(size_t unused) {
    static char contents[4 * KIB];
    mapped_file = memfd_create("file", 0);
    REQUIRE(mapped_file >= 0 && ftruncate(mapped_file, (off_t)page_size()) == 0);
    char *const page = reuse_after(map_file_over_page);
    memset(page - ISOLATED / 4, 1, ISOLATED / 2);
    REQUIRE(read(mapped_file, contents, sizeof contents) == sizeof contents);
    size_t changed = unused;
    for (size_t index = 0; index < sizeof contents; index++)
        changed += contents[index] != 0;
    return changed;
}

TEST(a_file_that_is_mapped_over_an_array_ends_with_it) {
    ASSERT_EACH_WITHIN(bytes_changed_in_file, 0, 0, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_inside_of_a_filled_array_lies_on_huge_pages),
        cmocka_unit_test(the_ends_of_an_array_lie_on_small_pages),
        cmocka_unit_test(an_array_that_is_never_touched_costs_nothing_after_filled_ones),
        cmocka_unit_test(the_kernels_mode_decides_for_an_array_from_calloc),
        cmocka_unit_test(the_setting_decides_for_every_array),
        cmocka_unit_test(advice_ends_with_an_array_that_a_loop_reuses),
        cmocka_unit_test(advice_ends_with_an_array_that_outgrew_a_kept_mapping),
        cmocka_unit_test(protection_ends_with_an_array_that_a_loop_reuses),
        cmocka_unit_test(a_file_that_is_mapped_over_an_array_ends_with_it),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
