/* At a limit, Shale's own or the kernel's, no memory is lost and no figure goes wrong. */
#include "../contract/filter.h"
#include "heap.h"
#include "memory_calls.h"

#include <malloc.h>
#include <shale_arena.h>

static size_t measure_forked_at_limit(size_t (*figure)(size_t), size_t argument) {
    return assert_success_at_limit(
        run_forked(print_figure, &(struct forked_figure){figure, argument}));
}

static size_t refilled_beside_survivors(size_t block_size, size_t new_size, bool trim) {
    configure_or_stop("SHALE_LIMIT", "64M");
    const size_t before = held();
    size_t total;
    thin_heap(fill_until_refused(block_size, &total), 8);
    if (trim)
        malloc_trim(0);
    fill_until_refused(new_size, &total);
    REQUIRE(held() <= before + 67 * MIB);
    return total;
}

static size_t refilled_after_trim(size_t new_size) {
    return refilled_beside_survivors(30000, new_size, true);
}

static size_t refilled_without_trim(size_t block_size) {
    return refilled_beside_survivors(block_size, 64, false);
}

/* The survivors are 8 of the 64 MiB. */
TEST(pages_purged_inside_slabs_do_not_count_against_the_limit) {
    assert_in_range(measure_forked_at_limit(refilled_after_trim, 64), 45 * MIB, 57 * MIB);
    assert_in_range(measure_forked_at_limit(refilled_after_trim, MIB), 45 * MIB, 57 * MIB);
    assert_in_range(measure_forked_at_limit(refilled_without_trim, 16 * KIB), 45 * MIB, 57 * MIB);
}

TEST(purged_pages_count_again_when_they_are_reused) {
    assert_in_range(measure_forked_at_limit(refilled_after_trim, 30000), 45 * MIB, 57 * MIB);
}

/* The slabs that were listed last have free blocks only on purged pages. */
TEST(purged_slabs_do_not_hide_free_blocks_at_the_limit) {
    enum { SIZE = 64, LAST = 2048 };
    configure_or_stop("SHALE_LIMIT", "8M");
    void **blocks = new_table(8 * MIB / SIZE * sizeof *blocks);
    size_t count = 0;
    while ((blocks[count] = malloc(SIZE)) != NULL)
        count++;
    size_t freed = 0;
    for (size_t i = 0; i < count - 2 * (size_t)LAST; i += 2, freed += SIZE)
        free(blocks[i]);
    malloc_trim(0);
    for (size_t i = count - LAST; i < count; i++)
        if (((uintptr_t)blocks[i] + SIZE) % (16 * KIB) != 0)
            free(blocks[i]);
    malloc_trim(0);
    size_t total;
    fill_until_refused(4 * KIB, &total);
    fill_until_refused(SIZE, &total);
    configure_or_stop("SHALE_LIMIT", "1G");
    assert_in_range(total, freed, 8 * MIB);
}

/* At a data limit the kernel may refuse to lift the fence from a block that leaves the quarantine.
 */
static void print_held_after_life_at_a_data_limit(void) {
    prove_allocator();
    const char *const size_text = getenv("BLOCK_SIZE");
    REQUIRE(size_text != NULL);
    const size_t size = strtoul(size_text, NULL, 10);
    static void *blocks[1024];
    size_t count = 0;
    const size_t before = held();
    allow_only(RLIMIT_DATA, 64 * MIB);
    for (int round = 0; round < 60; round++) {
        while ((blocks[count] = malloc(size)) != NULL) {
            memset(blocks[count], 1, size);
            REQUIRE(++count < COUNT_OF(blocks));
        }
        for (int i = 0; i < 4 && count > 0; i++)
            free(blocks[--count]);
    }
    while (count > 0)
        free(blocks[--count]);
    malloc_trim(0);
    printf("%zu", growth(before, held()));
}

TEST(the_hardened_mode_loses_nothing_at_a_data_limit) {
    const char *const sizes[] = {"BLOCK_SIZE=1048576", "BLOCK_SIZE=300000", "BLOCK_SIZE=3000000"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct launch launch = {.scene = "print_held_after_life_at_a_data_limit",
                                      .environment = {"SHALE_HARDEN=1", sizes[i]}};
        assert_in_range(assert_success(run_scene(launch)), 0, 6 * MIB);
    }
}

static void grow_the_heap_meanwhile(const struct seccomp_data *call) {
    (void)call;
    free(overcommitted(80 * MIB));
}

enum request { BY_MALLOC, BY_CALLOC, BY_REALLOC, REQUEST_KINDS };

/* Another thread makes a new peak during each system call of the request. */
static size_t peak_after_a_refusal(size_t kind) {
    configure_or_stop("SHALE_RETAIN", "0"); /* A kept block would be a true part of the peak. */
    void *large = overcommitted(80 * MIB);
    allow_only(RLIMIT_AS, 4 * GIB);
    watch_memory_calls(grow_the_heap_meanwhile);
    const size_t size = opaque(64 * KIB * GIB);
    const void *block = kind == BY_MALLOC   ? malloc(size)
                        : kind == BY_CALLOC ? calloc(1, size)
                                            : realloc(large, size);
    REQUIRE(block == NULL);
    return statistics_now().peak_bytes;
}

TEST(a_refused_request_is_no_part_of_the_peak) {
    for (size_t kind = 0; kind < REQUEST_KINDS; kind++)
        assert_in_range(measure_forked(peak_after_a_refusal, kind), 0, 200 * MIB);
}

enum asker { ASK_MALLOC, ASK_REALLOC, ASK_ALIGNED_CALLOC, ASK_ARENA, ASKER_COUNT };

static size_t refused_twice(size_t asker) {
    void *const block = touched(100);
    shale_arena *const arena = shale_arena_create();
    configure_or_stop("SHALE_LIMIT", "8M");
    const size_t size = 16 * MIB;
    for (int i = 0; i < 2; i++)
        REQUIRE((asker == ASK_MALLOC           ? malloc(size)
                 : asker == ASK_REALLOC        ? realloc(opaque_pointer(block), size)
                 : asker == ASK_ALIGNED_CALLOC ? shale_aligned_calloc(64, 1, size)
                                               : shale_arena_alloc(arena, size, 16)) == NULL);
    return 0;
}

TEST(the_first_refusal_is_announced_whichever_call_meets_it) {
    for (size_t asker = 0; asker < ASKER_COUNT; asker++)
        measure_forked_at_limit(refused_twice, asker);
}

#define SHARE (64 * MIB)

static void ask_for_everything(const void *unused) {
    (void)unused;
    configure_or_stop("SHALE_LIMIT", "100%");
    REQUIRE(malloc(opaque(PTRDIFF_MAX)) == NULL);
}

/* Sets the percentage that comes to SHARE here. A refusal tells how much memory there is. */
static void limit_by_share(void) {
    const struct outcome outcome = run_forked(ask_for_everything, NULL);
    const char *const limit = strstr(outcome.errors, "limit is ");
    REQUIRE(limit != NULL);
    char text[32];
    snprintf(text, sizeof text, "%.4f%%", 100.0 * (SHARE >> 10) / strtod(limit + 9, NULL));
    configure_or_stop("SHALE_LIMIT", text);
}

/* Returns a heap of blocks of which only the first word is used. `total` is short if refused. */
static void *barely_touch(size_t bytes, size_t block_size, size_t *total) {
    void *chain = NULL;
    *total = 0;
    for (void **block; *total < bytes && (block = malloc(block_size)) != NULL;
         *total += block_size) {
        *block = chain;
        chain = block;
    }
    return chain;
}

static size_t granted_untouched(size_t block_size) {
    size_t total;
    barely_touch(4 * SHARE, block_size, &total);
    return total;
}

TEST(a_share_of_memory_does_not_count_untouched_pages) {
    limit_by_share();
    const size_t sizes[] = {64 * KIB, 128 * KIB, MIB, 8 * MIB, 40 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_true(measure_forked(granted_untouched, sizes[i]) >= 4 * SHARE);
}

TEST(a_limit_in_bytes_counts_untouched_pages) {
    limit_by_share();
    configure_or_stop("SHALE_LIMIT", "64M");
    assert_in_range(measure_forked_at_limit(granted_untouched, 128 * KIB), 56 * MIB, 64 * MIB);
}

static size_t resident_when_refused(size_t block_size) {
    size_t total;
    fill_until_refused(block_size, &total);
    return resident_bytes();
}

TEST(a_share_of_memory_stops_a_program_that_fills_its_blocks) {
    limit_by_share();
    const size_t sizes[] = {64, 4000, 100 * KIB, MIB, 20 * MIB};
    for (size_t untouched = 0; untouched <= 2 * SHARE; untouched += 2 * SHARE) {
        size_t total;
        barely_touch(untouched, 128 * KIB, &total);
        assert_int_equal(total, untouched);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            assert_in_range(measure_forked_at_limit(resident_when_refused, sizes[i]),
                            SHARE - 6 * MIB - sizes[i], SHARE + 3 * MIB);
    }
}

/* Each of the buffers that a server fills late comes with a small request. */
static size_t resident_when_filled_late(size_t block_size) {
    size_t total;
    for (void **block = barely_touch(3 * SHARE, block_size, &total); block != NULL;) {
        if (malloc(block_size / 2) == NULL)
            break;
        void **const next = *block;
        memset(block, 1, block_size);
        block = next;
    }
    return resident_bytes();
}

TEST(pages_count_once_they_are_touched) {
    limit_by_share();
    assert_in_range(measure_forked_at_limit(resident_when_filled_late, 256 * KIB), SHARE - 6 * MIB,
                    SHARE + 3 * MIB);
}

static size_t resident_when_refilled(size_t block_size) {
    size_t total;
    configure_or_stop("SHALE_RETAIN", "1G");
    thin_heap(barely_touch(4 * SHARE, block_size < 64 * KIB ? 40 * KIB : 128 * KIB, &total), 2);
    return resident_when_refused(block_size);
}

TEST(untouched_memory_counts_when_it_is_reused) {
    limit_by_share();
    const size_t sizes[] = {1000, 40 * KIB, 128 * KIB, 300 * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_in_range(measure_forked_at_limit(resident_when_refilled, sizes[i]), SHARE - 8 * MIB,
                        SHARE + 3 * MIB);
}

enum { FILLERS = 8 };
static pthread_barrier_t all_have_asked;

static void ask_wait_and_fill(void *size) {
    void *const block = malloc(*(const size_t *)size);
    pthread_barrier_wait(&all_have_asked);
    if (block != NULL)
        memset(block, 1, *(const size_t *)size);
}

static size_t resident_when_threads_fill(size_t block_size) {
    struct thread threads[FILLERS];
    REQUIRE(pthread_barrier_init(&all_have_asked, NULL, FILLERS) == 0);
    for (size_t i = 0; i < FILLERS; i++)
        thread_start(&threads[i], ask_wait_and_fill, &block_size);
    for (size_t i = 0; i < FILLERS; i++)
        thread_join(&threads[i]);
    return resident_bytes();
}

TEST(threads_that_ask_together_are_not_all_granted_the_same_room) {
    limit_by_share();
    assert_in_range(measure_forked_at_limit(resident_when_threads_fill, 20 * MIB), 40 * MIB, SHARE);
    assert_int_equal(granted_untouched(MIB), 4 * SHARE);
    assert_in_range(measure_forked_at_limit(resident_when_threads_fill, 20 * MIB), 40 * MIB,
                    SHARE + MIB);
}

static void ask_and_leave_untouched(void *size) {
    REQUIRE(malloc(*(const size_t *)size) != NULL);
}

TEST(a_block_that_another_thread_leaves_untouched_stops_counting) {
    limit_by_share();
    struct thread other;
    size_t size = 40 * MIB;
    thread_start(&other, ask_and_leave_untouched, &size);
    thread_join(&other);
    sleep_milliseconds(3000);
    assert_non_null(malloc(size));
}

static size_t granted_when_call_fails(size_t call) {
    fake_call((int)call, EACCES);
    return granted_untouched(128 * KIB);
}

TEST(a_share_counts_every_page_if_it_cannot_find_out_what_is_resident) {
    limit_by_share();
    assert_in_range(measure_forked_at_limit(granted_when_call_fails, SYS_openat), 56 * MIB, SHARE);
    assert_in_range(measure_forked_at_limit(granted_when_call_fails, SYS_read), 56 * MIB, SHARE);
}

static size_t read_calls(void) {
    return number_after("/proc/self/io", "syscr:");
}

TEST(a_share_reads_nothing_below_the_limit_and_little_beyond) {
    if (access("/proc/self/io", R_OK) != 0)
        skip_because("this kernel does not count reads");
    limit_by_share();
    size_t total;
    const size_t first = read_calls();
    const size_t start = read_calls();
    barely_touch(SHARE / 2, 64 * KIB, &total);
    const size_t below = read_calls();
    assert_int_equal(below - start, start - first);
    barely_touch(4 * SHARE, 64 * KIB, &total);
    assert_int_equal(total, 4 * SHARE);
    assert_in_range(read_calls() - below, 1, total / (64 * KIB) / 2);
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_held_after_life_at_a_data_limit)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_purged_inside_slabs_do_not_count_against_the_limit),
        cmocka_unit_test(purged_pages_count_again_when_they_are_reused),
        cmocka_unit_test(purged_slabs_do_not_hide_free_blocks_at_the_limit),
        cmocka_unit_test(the_hardened_mode_loses_nothing_at_a_data_limit),
        cmocka_unit_test(a_refused_request_is_no_part_of_the_peak),
        cmocka_unit_test(the_first_refusal_is_announced_whichever_call_meets_it),
        cmocka_unit_test(a_share_of_memory_does_not_count_untouched_pages),
        cmocka_unit_test(a_limit_in_bytes_counts_untouched_pages),
        cmocka_unit_test(a_share_of_memory_stops_a_program_that_fills_its_blocks),
        cmocka_unit_test(pages_count_once_they_are_touched),
        cmocka_unit_test(untouched_memory_counts_when_it_is_reused),
        cmocka_unit_test(threads_that_ask_together_are_not_all_granted_the_same_room),
        cmocka_unit_test(a_block_that_another_thread_leaves_untouched_stops_counting),
        cmocka_unit_test(a_share_counts_every_page_if_it_cannot_find_out_what_is_resident),
        cmocka_unit_test(a_share_reads_nothing_below_the_limit_and_little_beyond),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
