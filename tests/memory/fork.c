/* What the child of a fork pays for its parent's heap. */
#include "heap.h"
#include "memory_calls.h"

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

TEST(a_child_of_a_trimmed_heap_copies_only_what_it_writes) {
    make_heap_with_gaps();
    malloc_trim(0);
    assert_children_copy_little();
}

static atomic_bool freeing;
static atomic_int child_status = -1;

/* The child has none of the thread that is held up in its purge. It must purge all the same, and
 * only what is over the bound. */
static void fork_during_a_purge(const struct seccomp_data *call) {
    if (!freeing || bytes_given_back(call) == 0 || child_status >= 0)
        return;
    const pid_t child = fork_plainly();
    if (child == 0) {
        const size_t before = held();
        free_heap(fill_heap(64 * MIB, 4000));
        REQUIRE(held() <= before + 8 * MIB);
        const size_t purges = statistics_now().purge_calls;
        for (int round = 0; round < 50; round++)
            free_heap(fill_heap(5 * MIB / 2, 4000));
        REQUIRE(statistics_now().purge_calls <= purges + 10);
        _exit(0);
    }
    child_status = wait_for(child);
}

TEST(a_child_does_not_wait_for_a_lost_threads_purge) {
    configure_or_stop("SHALE_RETAIN", "4M");
    configure_or_stop("SHALE_HUGE_PAGES", "never");
    void *heap = fill_heap(48 * MIB, 24 * MIB);
    watch_memory_calls(fork_during_a_purge);
    freeing = true;
    free_heap(heap);
    assert_int_equal(child_status, 0);
}

static int lifeline[2];

/* The child shares the heap until end_child. */
static pid_t start_child(void) {
    REQUIRE(pipe(lifeline) == 0);
    const pid_t child = fork_plainly();
    if (child == 0)
        _exit(read(lifeline[0], &(char){0}, 1) != 1);
    return child;
}

static void end_child(pid_t child) {
    REQUIRE(write(lifeline[1], "", 1) == 1 && wait_for(child) == 0);
}

/* The parent writes to every fourth page meanwhile. That leaves it with copies of those, and with
 * the whole of each huge page that they came from. */
static size_t gained_by_a_snapshot_of(size_t block_size) {
    configure_or_stop("SHALE_HUGE_PAGES", "always");
    void *const heap = fill_heap(64 * MIB, block_size);
    const size_t before = held();
    const pid_t child = start_child();
    for (char *block = heap; block != NULL; block = *(char **)block) {
        for (size_t offset = sizeof block; offset < block_size; offset += page_size()) {
            if ((uintptr_t)(block + offset) / page_size() % 4 == 0)
                block[offset]++;
        }
    }
    end_child(child);
    for (int call = 0; call < 300;
         call++) { /* Far fewer than lay between its looks at the clock. */
        free(touched(200));
        sleep_milliseconds(10);
    }
    return growth(before, held());
}

TEST(no_huge_page_stays_half_shared_after_a_snapshot) {
    require_huge_pages();
    ASSERT_EACH_WITHIN(gained_by_a_snapshot_of, 0, 4 * MIB, 200, 400, 16 * MIB);
}

static size_t held_after_thinning_beside_a_child(size_t block_size) {
    configure_or_stop("SHALE_HUGE_PAGES", "always");
    const size_t before = held();
    void *const heap = fill_heap(64 * MIB, block_size);
    const pid_t child = start_child();
    thin_heap(heap, 512 * KIB / block_size);
    malloc_trim(0);
    end_child(child);
    malloc_trim(0);
    return growth(before, held());
}

/* The kernel splits no huge page while the child shares it. */
TEST(a_trim_frees_what_was_purged_while_a_child_lived) {
    require_huge_pages();
    ASSERT_EACH_WITHIN(held_after_thinning_beside_a_child, 0, 6 * MIB, 200, 4000);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_copies_only_what_it_writes),
        cmocka_unit_test(a_child_of_a_trimmed_heap_copies_only_what_it_writes),
        cmocka_unit_test(a_child_does_not_wait_for_a_lost_threads_purge),
        cmocka_unit_test(no_huge_page_stays_half_shared_after_a_snapshot),
        cmocka_unit_test(a_trim_frees_what_was_purged_while_a_child_lived),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
