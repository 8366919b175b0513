/* shale_stats against known allocations. With one thread at work, the figures are exact. */
#include "test.h"
#include "threads_portable.h"

#include <shale.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifndef _WIN32
#include <unistd.h>
#endif

#define BLOCK_COUNT 5000
#define THREAD_COUNT 4

static void *blocks[BLOCK_COUNT];

static shale_statistics measure(void) {
    shale_statistics now;
    REQUIRE(shale_stats(&now, sizeof now) == sizeof now);
    REQUIRE(now.large_bytes <= now.live_bytes);
    REQUIRE(now.footprint_bytes <= now.peak_bytes && now.footprint_bytes <= now.committed_bytes);
    REQUIRE(now.committed_bytes <= now.reserved_bytes);
    return now;
}

static size_t row_for(const shale_statistics *statistics, size_t size) {
    size_t row = 0;
    while (statistics->classes[row].block_size < size)
        row++;
    return row;
}

static void allocate_all(size_t size) {
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        REQUIRE((blocks[i] = shale_malloc(size)) != NULL);
}

static void free_all(void) {
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        shale_free(blocks[i]);
}

TEST(small_blocks_are_counted_exactly) {
    static const size_t sizes[] = {1, 48, 100, 1000, 5000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const shale_statistics before = measure();
        allocate_all(sizes[i]);
        const shale_statistics during = measure();
        const size_t usable = shale_usable_size(blocks[0]);
        const size_t row = row_for(&during, usable);
        free_all();
        const shale_statistics after = measure();
        assert_int_equal(during.live_bytes - before.live_bytes, BLOCK_COUNT * usable);
        assert_int_equal(during.large_bytes, before.large_bytes);
        assert_int_equal(during.classes[row].live_blocks - before.classes[row].live_blocks,
                         BLOCK_COUNT);
        assert_true(during.classes[row].slab_bytes >= BLOCK_COUNT * usable);
        assert_int_equal(after.live_bytes, before.live_bytes);

        const size_t parts = during.live_bytes + during.cached_bytes + during.slab_free_bytes +
                             during.retained_bytes;
        assert_in_range(during.footprint_bytes, parts, parts + parts / 100 + 64 * KIB);
    }
}

TEST(large_blocks_are_counted_exactly) {
    static const size_t sizes[] = {40 * KIB, 128 * KIB, 129 * KIB, 3 * MIB + 1, MIB, 200 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const shale_statistics before = measure();
        void *const block = shale_malloc(sizes[i]);
        const size_t usable = shale_usable_size(block);
        const shale_statistics during = measure();
        shale_free(block);
        const shale_statistics after = measure();
        const bool has_class = usable <= during.classes[during.class_count - 1].block_size;
        const size_t counted = has_class ? usable : usable + 4 * KIB;
        assert_int_equal(during.live_bytes - before.live_bytes, counted);
        assert_int_equal(during.large_bytes - before.large_bytes, has_class ? 0 : counted);
        if (has_class)
            assert_int_equal(during.classes[row_for(&during, usable)].live_blocks, 1);
        assert_int_equal(after.live_bytes, before.live_bytes);
        assert_true(after.peak_bytes >= during.footprint_bytes);
    }
}

TEST(freed_memory_is_cached_or_retained_until_a_trim) {
    assert_int_equal(shale_configure("SHALE_RETAIN", "8M"), 0);
    allocate_all(1024);
    free_all();
    const shale_statistics freed = measure();
    const size_t released = shale_trim();
    const shale_statistics trimmed = measure();
    assert_true(freed.classes[row_for(&freed, 1024)].cached_blocks > 0);
    assert_true(freed.cached_bytes >= 1024 && freed.retained_bytes >= MIB);
    assert_int_equal(trimmed.cached_bytes, 0);
    assert_int_equal(trimmed.retained_bytes, 0);
    assert_true(released >= freed.retained_bytes);
    assert_true(trimmed.footprint_bytes + freed.retained_bytes <= freed.footprint_bytes);
    assert_true(trimmed.purge_calls > freed.purge_calls);
    assert_int_equal(shale_configure("SHALE_RETAIN", "auto"), 0);
}

/* Linux reserves memory committed. There, only a request for huge pages counts as a commit. */
static bool growth_commits(void) {
#ifdef _WIN32
    return true;
#else
    return sysconf(_SC_PAGESIZE) == 4096;
#endif
}

TEST(calls_to_the_os_are_counted) {
    const shale_statistics before = measure();
    shale_free(shale_malloc(200 * MIB));
    const shale_statistics mapped = measure();
    allocate_all(4 * KIB);
    const shale_statistics committed = measure();
    free_all();
    assert_in_range(mapped.map_calls - before.map_calls, 1, 4);
    assert_in_range(mapped.unmap_calls - before.unmap_calls, 1, 4);
    assert_int_equal(committed.commit_calls > mapped.commit_calls, growth_commits());
}

/* Growth asks first for room to spare, which the limit here denies. */
TEST(only_failed_calls_count_as_refusals) {
    void *const block = shale_aligned_alloc(128, 40 * MIB);
    assert_int_equal(shale_configure("SHALE_LIMIT", "83456K"), 0);
    const uint64_t before = measure().refusals;
    void *const moved = shale_aligned_realloc(block, 64 * MIB, 41 * MIB);
    assert_non_null(moved);
    assert_int_equal(measure().refusals, before);
    assert_null(shale_malloc(100 * MIB));
    assert_null(shale_realloc(moved, 100 * MIB));
    assert_int_equal(measure().refusals, before + 2);
    shale_free(moved);
    assert_int_equal(shale_configure("SHALE_LIMIT", ""), 0);
}

static atomic_int threads_ready;
static atomic_bool stop;

static void churn(void *unused) {
    void *held[64] = {0};
    (void)unused;
    shale_free(shale_malloc(1));
    threads_ready++;
    for (size_t step = 0; !stop; step++) {
        shale_free(held[step % 64]);
        held[step % 64] = shale_malloc(step * 7919 % 50000);
    }
    for (size_t i = 0; i < 64; i++)
        shale_free(held[i]);
}

TEST(threads_are_counted_and_may_carry_on_meanwhile) {
    struct thread threads[THREAD_COUNT];
    shale_free(shale_malloc(1));
    const shale_statistics before = measure();
    for (size_t i = 0; i < THREAD_COUNT; i++)
        thread_start(&threads[i], churn, NULL);
    while (threads_ready < THREAD_COUNT)
        thread_yield();
    for (int round = 0; round < 2000; round++) {
        const shale_statistics during = measure();
        REQUIRE(during.threads == before.threads + THREAD_COUNT);
        REQUIRE(during.live_bytes < before.live_bytes + 128 * MIB);
    }
    stop = true;
    for (size_t i = 0; i < THREAD_COUNT; i++)
        thread_join(&threads[i]);
    const shale_statistics after = measure();
    assert_int_equal(after.threads, before.threads);
    assert_true(after.peak_threads >= before.threads + THREAD_COUNT);
    assert_in_range(after.live_bytes, before.live_bytes, before.live_bytes + 16 * KIB);
}

TEST(older_and_newer_callers_get_what_they_have_room_for) {
    struct {
        shale_statistics known;
        size_t newer;
    } room;
    const size_t older = offsetof(shale_statistics, threads);
    memset(&room, 0xff, sizeof room);
    assert_int_equal(shale_stats(&room.known, older), older);
    assert_true(room.known.reserved_bytes != SIZE_MAX && room.known.threads == SIZE_MAX);
    assert_int_equal(shale_stats(&room.known, sizeof room), sizeof room.known);
    assert_int_equal(room.newer, 0);
    assert_int_equal(shale_stats(NULL, sizeof room), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_blocks_are_counted_exactly),
        cmocka_unit_test(large_blocks_are_counted_exactly),
        cmocka_unit_test(freed_memory_is_cached_or_retained_until_a_trim),
        cmocka_unit_test(calls_to_the_os_are_counted),
        cmocka_unit_test(only_failed_calls_count_as_refusals),
        cmocka_unit_test(threads_are_counted_and_may_carry_on_meanwhile),
        cmocka_unit_test(older_and_newer_callers_get_what_they_have_room_for),
    };
    return run_listed_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
