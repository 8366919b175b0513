/* At a limit, Shale's own or the kernel's, no memory is lost and no figure goes wrong. */
#include "heap.h"
#include "memory_calls.h"

#include <malloc.h>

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
    assert_in_range(measure_forked(refilled_after_trim, 64), 45 * MIB, 57 * MIB);
    assert_in_range(measure_forked(refilled_after_trim, MIB), 45 * MIB, 57 * MIB);
    assert_in_range(measure_forked(refilled_without_trim, 16 * KIB), 45 * MIB, 57 * MIB);
}

TEST(purged_pages_count_again_when_they_are_reused) {
    assert_in_range(measure_forked(refilled_after_trim, 30000), 45 * MIB, 57 * MIB);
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

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_held_after_life_at_a_data_limit)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_purged_inside_slabs_do_not_count_against_the_limit),
        cmocka_unit_test(purged_pages_count_again_when_they_are_reused),
        cmocka_unit_test(purged_slabs_do_not_hide_free_blocks_at_the_limit),
        cmocka_unit_test(the_hardened_mode_loses_nothing_at_a_data_limit),
        cmocka_unit_test(a_refused_request_is_no_part_of_the_peak),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
