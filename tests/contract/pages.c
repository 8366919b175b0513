/* What the calls do to pages: residence, purging, mappings and core dumps. */
#include "allocator.h"
#include "blocks.h"
#include "filter.h"

#include <errno.h>
#include <glob.h>
#include <malloc.h>
#include <sys/stat.h>

static void *blocks[100000];

TEST(calloc_leaves_fresh_memory_untouched) {
    for (size_t size = 256 * KIB, count = 0; size <= 256 * MIB; size *= 4) {
        const size_t before = resident_bytes();
        for (size_t total = 0; total < 256 * MIB; total += size)
            assert_non_null(blocks[count++] = calloc(1, size));
        assert_in_range(resident_bytes(), 0, before + 8 * MIB + 256 * MIB / size * 2 * page_size());
    }
}

TEST(a_very_large_calloc_stays_barely_resident_when_repeated) {
    const size_t before = resident_bytes();
    for (int round = 0; round < 8; round++) {
        char *block = calloc(1, 48 * MIB);
        assert_non_null(block);
        block[0] = 1;
        assert_in_range(resident_bytes(), 0, before + 5 * MIB);
        free(block);
    }
}

/* From 4 MiB, only 512 KiB at each end is sure to be on small pages. glibc fails this where the
 * kernel's huge-page mode is `always`. */
TEST(barely_touched_blocks_stay_barely_resident) {
    for (size_t i = 0; i < 8192; i++) /* A heap dense enough for huge pages. */
        blocks[i] = stamped_new(4000);
    for (size_t size = MIB; size <= 256 * MIB; size *= 4) {
        const size_t before = resident_bytes();
        const size_t count = 256 * MIB / size;
        for (size_t i = 0; i < count; i++) {
            char *block = malloc(size);
            assert_non_null(block);
            block[0] = block[size < 4 * MIB ? size / 2 : 500 * KIB] = block[size - 1] = 1;
        }
        assert_in_range(resident_bytes(), 0, before + 5 * MIB + count * 3 * page_size());
    }
}

static void dirty_purge_and_calloc(bool lock) {
    for (size_t size = 512; size <= 512 * KIB; size *= 4) {
        const size_t count = 4 * MIB / size;
        for (size_t i = 0; i < count; i++) {
            blocks[i] = malloc(size);
            REQUIRE(blocks[i] != NULL);
            memset(blocks[i], 0xFF, size);
            if (lock && i % 2 == 0 && mlock(blocks[i], size) != 0)
                skip_because("the limit on locked memory is too low");
        }
        for (size_t i = 0; i < count; i++)
            free(blocks[i]);
        malloc_trim(0);
        for (size_t i = 0; i < count / 8; i++) {
            blocks[i] = calloc(8, size);
            REQUIRE(blocks[i] != NULL && is_filled(blocks[i], 8 * size, 0));
        }
        for (size_t i = 0; i < count / 8; i++)
            free(blocks[i]);
        munlockall();
    }
}

TEST(calloc_zeroes_after_a_purge) {
    dirty_purge_and_calloc(false);
}

TEST(calloc_zeroes_locked_pages) {
    dirty_purge_and_calloc(true);
}

static void ignore_madvise(void) {
    fake_call(SYS_madvise, 0);
}

static void purge_and_calloc(void) {
    prove_allocator();
    dirty_purge_and_calloc(false);
}

TEST(calloc_zeroes_where_purges_are_ignored) {
    assert_success(run_scene((struct launch){"purge_and_calloc", .prepare = ignore_madvise}));
}

/* A move costs its bytes, unless the kernel moved the pages, which shows as no new faults. */
TEST(realloc_in_small_steps_is_amortised) {
    const size_t final = 48 * MIB;
    const size_t faults = page_faults();
    size_t moved = 0;
    size_t count = 0;
    char *block = NULL;
    for (size_t size = 64; size <= final; size += 64) {
        const uintptr_t old = (uintptr_t)block;
        block = realloc(block, size);
        REQUIRE(block != NULL);
        block[size - 1] = (char)(size / 64);
        if ((uintptr_t)block != old) {
            moved += size;
            if (count < 1000) /* A neighbour, to hinder growth in place. */
                blocks[count++] = malloc(size < 256 * KIB ? size : 256 * KIB);
        }
    }
    for (size_t size = 64; size <= final; size += 64)
        REQUIRE(block[size - 1] == (char)(size / 64));
    assert_in_range(moved, 0, 40 * final);
    assert_in_range(page_faults() - faults, 0, 4 * final / page_size());
    free(block);
}

TEST(realloc_gives_memory_back_when_shrinking) {
    const size_t before = resident_bytes();
    void *block = stamped_resize(stamped_new(128 * MIB), 40 * MIB);
    assert_in_range(resident_bytes(), 0, before + 48 * MIB);
    for (size_t size = 40 * MIB; size >= 16; size /= 4) {
        block = stamped_resize(block, size);
        assert_in_range(malloc_usable_size(block), size, 2 * size + page_size());
    }
    assert_in_range(resident_bytes(), 0, before + 24 * MIB);
    free(block);
}

TEST(realloc_survives_advice_and_locks_on_part_of_a_block) {
    const size_t page = page_size();
    for (size_t size = 512 * KIB; size <= 64 * MIB; size *= 5) {
        for (int kind = 0; kind < 3; kind++) {
            char *block = stamped_new(size);
            void *middle = (void *)((uintptr_t)(block + size / 2) / page * page);
            if (kind == 2 && mlock(middle, page) != 0)
                skip_because("the limit on locked memory is too low");
            if (kind < 2)
                assert_int_equal(madvise(middle, page, kind ? MADV_DONTDUMP : MADV_RANDOM), 0);
            stamped_free(stamped_resize(stamped_resize(block, 2 * size), size / 3));
        }
    }
}

TEST(released_memory_leaves_rss_at_once) {
    const size_t before = resident_bytes();
    void *block = stamped_new(200 * MIB);
    assert_true(resident_bytes() >= before + 199 * MIB);
    free(block);
    assert_in_range(resident_bytes(), 0, before + 24 * MIB);
    malloc_trim(0);
    assert_in_range(resident_bytes(), 0, before + 2 * MIB);
    assert_int_equal(number_after("/proc/self/smaps_rollup", "\nLazyFree:"), 0);
}

TEST(mappings_do_not_follow_fragmentation) {
    const size_t before = mapping_count();
    for (size_t size = 16 * KIB; size <= 64 * KIB; size *= 2) {
        const size_t count = 512 * MIB / size;
        for (size_t i = 0; i < count; i++)
            assert_non_null(blocks[i] = malloc(size));
        for (size_t i = 0; i < count; i++) {
            if (i % 4 != 0)
                free(blocks[i]);
        }
        malloc_trim(0);
        assert_in_range(mapping_count(), 0, before + 100);
        for (size_t i = 0; i < count; i += 4)
            free(blocks[i]);
    }
}

enum { DUMPED_MIB = 140 };

static void dump_core(const void *folder) {
    const struct rlimit limit = {GIB, GIB};
    if (setrlimit(RLIMIT_CORE, &limit) != 0)
        skip_because("core dumps are forbidden");
    REQUIRE(chdir(folder) == 0);
    for (size_t i = 0; i < DUMPED_MIB * MIB / (60 * KIB); i++) {
        char *block = malloc(60 * KIB);
        snprintf(block, 64, "block %zu is in the dump", i);
    }
    abort();
}

TEST(core_dumps_hold_the_heap_but_no_reservations) {
    char pattern[256];
    read_text(open("/proc/sys/kernel/core_pattern", O_RDONLY), pattern, sizeof pattern);
    if (strpbrk(pattern, "|/@") != NULL)
        skip_because("this machine sends core dumps elsewhere");
    char folder[] = "core-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(run_forked(dump_core, folder).status, 128 + SIGABRT);

    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    const int file = open(found.gl_pathv[0], O_RDONLY);
    assert_true(unlink(found.gl_pathv[0]) == 0 && rmdir(folder) == 0);
    const size_t size = (size_t)lseek(file, 0, SEEK_END);
    assert_in_range(size, DUMPED_MIB * MIB, (DUMPED_MIB + 32) * MIB);
    const void *dump = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    snprintf(pattern, sizeof pattern, "block %d is in the dump", 2000);
    assert_non_null(memmem(dump, size, pattern, strlen(pattern)));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(purge_and_calloc)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calloc_leaves_fresh_memory_untouched),
        cmocka_unit_test(a_very_large_calloc_stays_barely_resident_when_repeated),
        shale_only_test(barely_touched_blocks_stay_barely_resident),
        cmocka_unit_test(calloc_zeroes_after_a_purge),
        cmocka_unit_test(calloc_zeroes_locked_pages),
        cmocka_unit_test(calloc_zeroes_where_purges_are_ignored),
        cmocka_unit_test(realloc_in_small_steps_is_amortised),
        cmocka_unit_test(realloc_gives_memory_back_when_shrinking),
        cmocka_unit_test(realloc_survives_advice_and_locks_on_part_of_a_block),
        cmocka_unit_test(released_memory_leaves_rss_at_once),
        cmocka_unit_test(mappings_do_not_follow_fragmentation),
        cmocka_unit_test(core_dumps_hold_the_heap_but_no_reservations),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
