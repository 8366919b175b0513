/* The profiler, switched on in a process that started without it. This includes the library, to
 * reach the switch and the totals. */
#include "shale.c" /* NOLINT(bugprone-suspicious-include) */

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Its estimate has a standard error of at most 1.1%. */
#define VOLUME (1024 * MIB)

static size_t live_estimate(void) {
    return counter_get(&profile_records.live);
}

static size_t total_estimate(void) {
    size_t total = 0;
    for (uint32_t index = pool_count(&profile_records.sites); index > 0; index--)
        total += counter_get(&((struct site *)pool_at(&profile_records.sites, index))->ever.bytes);
    return total;
}

static void assert_estimate(size_t before, size_t bytes) {
    assert_in_range(total_estimate() - before, bytes - bytes / 16, bytes + bytes / 16);
}

static int switch_on(void **state) {
    (void)state;
    for (size_t i = 0; i < 100000; i++)
        shale_free(shale_malloc(i % 40000));
    return profile_switch(true);
}

static bool any_block_is_watched(void) {
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        for (size_t unit = 0; unit < LEAF_UNITS; unit++)
            if (granule_at(leaf, unit) != NULL &&
                (*watch_word(unit_address(leaf, unit)) & ~WATCH_DRAINING) != 0)
                return true;
    return false;
}

static int switch_off(void **state) {
    (void)state;
    return profile_switch(false) != 0 || live_estimate() != 0 || any_block_is_watched();
}

/* A period of PROFILE_ODDS would mislead a sampler with a fixed interval. */
static void every_mix_of_sizes_is_estimated(void **state) {
    (void)state;
    static const size_t mixes[][3] = {
        {100, 100, 1}, {1024, 1024, 1},           {1025, 1025, 1},           {30000, 30000, 1},
        {16, 1000, 2}, {16, 30000, PROFILE_ODDS}, {1, 100000, PROFILE_ODDS}, {500, 1000000, 1024}};
    for (size_t mix = 0; mix < COUNT_OF(mixes); mix++) {
        const size_t before = total_estimate();
        size_t bytes = 0;
        for (size_t i = 0; bytes < VOLUME; i++) {
            const size_t size = mixes[mix][i % mixes[mix][2] == 0];
            shale_free(shale_malloc(size));
            bytes += size;
        }
        assert_estimate(before, bytes);
    }
}

/* Bursts miss in both directions, and leave a surplus that shortens the countdown. */
static void misses_do_not_bias_it(void **state) {
    (void)state;
    static void *blocks[8 * KIB];
    const size_t before = total_estimate();
    for (size_t round = 0; round < VOLUME / KIB / COUNT_OF(blocks); round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = shale_malloc(KIB);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            shale_free(blocks[i]);
    }
    assert_estimate(before, VOLUME);
}

static void every_call_is_estimated(void **state) {
    (void)state;
    for (size_t size = 512; size <= 8 * KIB; size *= 16) {
        void *resized = NULL;
        for (size_t call = 0; call < 4; call++) {
            const size_t before = total_estimate();
            for (size_t i = 0; i < VOLUME / size; i++) {
                if (call == 0)
                    resized = shale_realloc(resized, size - i % 2);
                else
                    shale_free(call == 1   ? shale_calloc(1, size)
                               : call == 2 ? shale_aligned_alloc(256, size)
                                           : shale_aligned_calloc(64, 1, size));
            }
            assert_estimate(before, VOLUME);
        }
        shale_free(resized);
    }
}

static void *allocate_briefly(void *unused) {
    for (size_t i = 0; i < 24; i++)
        shale_free(shale_malloc(KIB));
    return unused;
}

/* About 750 samples, from threads that end before their first look at the clock. */
static void brief_threads_are_estimated(void **state) {
    (void)state;
    const size_t before = total_estimate();
    const size_t threads = 4000;
    for (size_t i = 0; i < threads; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, allocate_briefly, NULL), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
    }
    assert_in_range(total_estimate() - before, threads * 18 * KIB, threads * 30 * KIB);
}

static void end_block(void *block, size_t size, size_t way) {
    if (way == 0)
        shale_free(block);
    else if (way == 1)
        shale_free_sized(block, size);
    else
        shale_free(shale_realloc(block, way == 2   ? size + size / 2
                                        : way == 3 ? size - 1
                                                   : size / 4));
}

/* The trim drains the sparse slabs, and the allocations after it take them up again. */
static void every_end_is_seen_even_after_a_stop(void **state) {
    (void)state;
    static void *blocks[64 * KIB];
    for (size_t size = 128; size <= 256 * KIB; size *= 2) {
        const size_t count = smaller(COUNT_OF(blocks), 32 * MIB / size);
        assert_int_equal(profile_switch(true), 0);
        for (size_t i = 0; i < count; i++)
            blocks[i] = shale_malloc(size);
        assert_int_equal(profile_switch(false), 0);
        assert_true(live_estimate() > count * size / 4);
        const size_t total = total_estimate();
        for (size_t i = 0; i < count; i++)
            if (i % 64 >= 16)
                end_block(blocks[i], size, i % 5);
        (void)shale_trim();
        for (size_t i = 0; i < count; i++)
            if (i % 64 >= 16)
                blocks[i] = shale_malloc(size);
        for (size_t i = 0; i < count; i++)
            end_block(blocks[i], size, i % 5);
        assert_int_equal(live_estimate(), 0);
        assert_int_equal(total_estimate(), total);
    }
}

static void *swap_blocks(void *shared) {
    _Atomic(void *) *const slots = shared;
    for (size_t i = 0; i < 1000000; i++)
        shale_free(atomic_exchange(&slots[i % 16], shale_malloc(KIB)));
    return NULL;
}

static void ends_are_seen_on_other_threads(void **state) {
    (void)state;
    static _Atomic(void *) slots[16];
    pthread_t threads[4];
    const size_t before = total_estimate();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, swap_blocks, (void *)slots), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        shale_free(slots[i]);
    assert_estimate(before, COUNT_OF(threads) * 1000000 * KIB);
}

/* For a new heap, in which no slab is draining. */
static void a_watch_hides_the_bin_until_every_reason_is_gone(void **state) {
    (void)state;
    void *const block = shale_malloc(64);
    const size_t bin = bin_of_address(block);
    assert_true(bin != 0 && watch_begin(block, bin) && watch_begin(block, bin));
    watch_set_draining(block, bin, true);
    watch_set_draining(block, bin, false);
    watch_end(block, bin);
    assert_int_equal(bin_of_address(block), 0);
    watch_set_draining(block, bin, true);
    watch_end(block, bin);
    assert_int_equal(bin_of_address(block), 0);
    watch_set_draining(block, bin, false);
    assert_int_equal(bin_of_address(block), bin);
    atomic_store(watch_word(block), WATCH_RESTORING);
    assert_false(watch_begin(block, bin));
    assert_int_equal(atomic_exchange(watch_word(block), 0), WATCH_RESTORING);
    shale_free(block);
}

#define PROFILED(test) cmocka_unit_test_setup_teardown(test, switch_on, switch_off)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_hides_the_bin_until_every_reason_is_gone),
        PROFILED(every_mix_of_sizes_is_estimated),
        PROFILED(misses_do_not_bias_it),
        PROFILED(every_call_is_estimated),
        PROFILED(brief_threads_are_estimated),
        PROFILED(every_end_is_seen_even_after_a_stop),
        PROFILED(ends_are_seen_on_other_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
