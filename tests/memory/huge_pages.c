/* Where huge pages are used, and what they must not cost. */
#include "heap.h"
#include "memory_calls.h"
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

/* Small blocks fill the heap and are freed at random, so that their granules empty page by page.
 * A granule that kept its page table would never get a huge page again. */
TEST(a_heap_gets_huge_pages_again_after_it_has_emptied) {
    enum { SIZE = 1000, COUNT = 48 * MIB / SIZE };
    require_huge_pages();
    configure_or_stop("SHALE_HUGE_PAGES", "always");
    void **blocks = new_table(COUNT * sizeof *blocks);
    uint64_t seed = 1;
    for (int fill = 1; fill <= 3; fill++) {
        for (size_t i = 0; i < COUNT; i++)
            blocks[i] = touch_pages(malloc(SIZE), SIZE);
        assert_in_range(huge_page_bytes(), 36 * MIB, 56 * MIB);
        for (size_t left = COUNT; left > 0 && fill < 3; left--) {
            void **victim = &blocks[next_random(&seed) % left];
            free(*victim);
            *victim = blocks[left - 1];
            if (left == COUNT / 100 || left == 1)
                stay_lightly_busy(2);
        }
    }
}

/* Whether even a kernel set to "always" would keep huge pages away from this address. */
static bool refuses_huge_pages(const void *address) {
    return is_mapped_with_flag(address, " nh");
}

TEST(sparse_and_purged_memory_refuses_huge_pages) {
    require_huge_pages();
    for (size_t size = 16; size <= MIB; size *= 16)
        assert_true(refuses_huge_pages(calloc(1, size)));
    assert_true(refuses_huge_pages(calloc(1, 3 * MIB)));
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

static size_t held_by_survivors(size_t block_size) {
    const size_t before = held();
    thin_heap(fill_heap(128 * MIB, block_size), 128);
    malloc_trim(0);
    return growth(before, held());
}

/* With pages of 4 KiB, the survivors of each size pin 4 MiB at most. */
TEST(what_is_purged_between_survivors_is_really_free) {
    require_huge_pages();
    assert_in_range(measure_forked(held_by_survivors, KIB), 0, 10 * MIB);
    assert_in_range(measure_forked(held_by_survivors, 12 * KIB), 0, 10 * MIB);
}

TEST(a_freed_buffer_in_a_dense_heap_is_really_free) {
    require_huge_pages();
    void *buffers[64];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        fill_heap(3 * MIB / 2, 1000);
        buffers[i] = touched(400 * KIB);
    }
    const size_t before = held();
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free(buffers[i]);
    malloc_trim(0);
    assert_in_range(held(), 0, before - COUNT_OF(buffers) * 350 * KIB);
}

TEST(the_end_that_realloc_cuts_off_is_really_free) {
    require_huge_pages();
    const size_t before = held();
    size_t usable = 0;
    for (int i = 0; i < 16; i++) {
        void *block = stamped_resize(stamped_resize(stamped_new(MIB), 4 * MIB), 8 * MIB);
        usable += malloc_usable_size(stamped_resize(block, 2 * MIB + 100 * KIB));
    }
    malloc_trim(0);
    assert_in_range(held(), 0, before + usable + 4 * MIB);
}

enum { COLLAPSE_ADVICE = 25 }; /* MADV_COLLAPSE, which older headers lack. */
static atomic_size_t collapses;
static atomic_size_t purges;

static void count_advice(const struct seccomp_data *call) {
    collapses += is_advice(call, COLLAPSE_ADVICE);
    purges += bytes_given_back(call) != 0;
}

static void print_collapses(void) {
    prove_allocator();
    watch_memory_calls(count_advice);
    thin_heap(fill_heap(32 * MIB, 1000), 4000);
    malloc_trim(0);
    fill_heap(32 * MIB, 200);
    stamped_free(stamped_resize(stamped_new(MIB), 12 * MIB));
    REQUIRE(purges > 0); /* The watcher does see the heap's calls. */
    printf("%zu", atomic_load(&collapses));
}

/* A collapse makes a huge page whatever the administrator has set. */
TEST(no_huge_page_is_made_by_collapsing) {
    assert_int_equal(measure("print_collapses", "SHALE_HUGE_PAGES=auto"), 0);
    assert_int_equal(measure("print_collapses", "SHALE_HUGE_PAGES=always"), 0);
}

static size_t sleeps_so_far(void) {
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
    return (size_t)usage.ru_nvcsw;
}

static size_t sleeps_in_growing(size_t block_size) {
    const pid_t parent = getpid();
    const pid_t neighbour = fork_plainly();
    if (neighbour == 0) { /* Keeps fresh pages on its processor's lists, which a collapse drains. */
        while (getppid() == parent)
            munmap(new_table(32 * KIB), 32 * KIB);
        _exit(0);
    }
    const size_t before = sleeps_so_far();
    fill_heap(256 * MIB, block_size);
    const size_t sleeps = sleeps_so_far() - before;
    kill(neighbour, SIGKILL);
    wait_for(neighbour);
    return sleeps;
}

TEST(growing_the_heap_waits_for_no_other_processor) {
    assert_in_range(measure_forked(sleeps_in_growing, KIB), 0, 8);
    assert_in_range(measure_forked(sleeps_in_growing, 20 * KIB), 0, 8);
}

/* Each aligned block leaves idle units after it, which end where the next huge page begins. */
TEST(a_block_that_opens_a_huge_page_keeps_its_alignment) {
    require_huge_pages();
    fill_heap(64 * MIB, 1000);
    for (size_t round = 0; round < 64; round++) {
        const size_t alignment = 32 * KIB << round % 7;
        for (size_t count = 0; count < 3; count++) {
            const void *const block = memalign(alignment, 32 * KIB + round % 5 * 48 * KIB);
            assert_non_null(block);
            assert_int_equal((uintptr_t)block % alignment, 0);
        }
    }
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_huge_in_dense_heap), SCENE(print_huge_in_small_heap),
                                   SCENE(print_collapses)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(huge_pages_follow_the_setting),
        cmocka_unit_test(a_heap_gets_huge_pages_again_after_it_has_emptied),
        cmocka_unit_test(sparse_and_purged_memory_refuses_huge_pages),
        cmocka_unit_test(what_is_purged_between_survivors_is_really_free),
        cmocka_unit_test(a_freed_buffer_in_a_dense_heap_is_really_free),
        cmocka_unit_test(the_end_that_realloc_cuts_off_is_really_free),
        cmocka_unit_test(no_huge_page_is_made_by_collapsing),
        cmocka_unit_test(growing_the_heap_waits_for_no_other_processor),
        cmocka_unit_test(a_block_that_opens_a_huge_page_keeps_its_alignment),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
