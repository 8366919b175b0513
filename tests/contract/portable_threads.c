/* Blocks that cross threads, and threads that come and go, with all contents verified. */
#include "allocator.h"
#include "blocks.h"
#include "threads_portable.h"

#include <stdatomic.h>

enum { THREADS = 8, BATCH = 1000 };

static void run_together(void (*body)(void *)) {
    struct thread threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], body, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
}

static atomic_int arrived;

static void start_together(void *index) {
    atomic_fetch_add(&arrived, 1);
    while (atomic_load(&arrived) < THREADS)
        thread_yield();
    churn((uintptr_t)index, 5000, 64 * KIB);
}

TEST(threads_make_their_first_calls_together) {
    run_together(start_together);
}

static _Atomic(void *) exchange[1024];

static void trade(void *index) {
    uint64_t seed = (uintptr_t)index;
    for (int step = 0; step < 30000; step++) {
        const size_t size = random_size(&seed, step % 512 == 0 ? 4 * MIB : 4 * KIB);
        _Atomic(void *) *slot = &exchange[next_random(&seed) % COUNT_OF(exchange)];
        void *taken = atomic_exchange(slot, stamped_new(size));
        if (taken != NULL && step % 8 == 0)
            taken = stamped_resize(taken, random_size(&seed, 64 * KIB));
        stamped_free(taken);
    }
}

TEST(any_thread_frees_or_resizes_any_block) {
    run_together(trade);
    for (size_t i = 0; i < COUNT_OF(exchange); i++)
        stamped_free(atomic_exchange(&exchange[i], NULL));
}

static _Atomic(void *) rings[THREADS / 2][4096];

static void produce_or_consume(void *index) {
    _Atomic(void *) *ring = rings[(uintptr_t)index / 2];
    const bool producer = (uintptr_t)index % 2 == 0;
    uint64_t seed = (uintptr_t)index;
    for (size_t i = 0; i < 50000; i++) {
        _Atomic(void *) *slot = &ring[i % COUNT_OF(rings[0])];
        while ((atomic_load(slot) == NULL) != producer)
            thread_yield();
        stamped_free(atomic_exchange(slot, producer ? stamped_new(random_size(&seed, KIB)) : NULL));
    }
}

TEST(producers_feed_consumers) {
    run_together(produce_or_consume);
}

struct legacy {
    uint64_t seed;
    void *blocks[BATCH];
};

static void inherit(void *argument) {
    struct legacy *legacy = argument;
    for (size_t i = 0; i < BATCH / 2; i++) {
        void **slot = &legacy->blocks[next_random(&legacy->seed) % BATCH];
        stamped_free(*slot);
        *slot = stamped_new(random_size(&legacy->seed, 8 * KIB));
    }
}

static void free_legacy(void *argument) {
    struct legacy *legacy = argument;
    for (size_t i = 0; i < BATCH; i++)
        stamped_free(legacy->blocks[i]);
}

static void raise_generations(void *index) {
    struct legacy legacy = {.seed = (uintptr_t)index};
    for (int generation = 0; generation < 30; generation++)
        thread_run(inherit, &legacy);
    thread_run(free_legacy, &legacy);
}

TEST(blocks_outlive_short_threads) {
    run_together(raise_generations);
}

static void fill_and_empty(void *index) {
    void *blocks[BATCH];
    for (size_t round = 0; round < 24; round++) {
        const size_t size = (size_t)48 << round % 8;
        for (size_t i = 0; i < BATCH; i++) {
            blocks[i] = calloc(1, size);
            REQUIRE(blocks[i] != NULL && is_filled(blocks[i], size, 0));
            stamp(blocks[i], size);
        }
        for (size_t i = 0; i < BATCH; i++)
            stamped_free(blocks[(uintptr_t)index % 2 == 0 ? i : BATCH - 1 - i]);
    }
}

TEST(slabs_fill_and_empty_under_contention) {
    run_together(fill_and_empty);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_make_their_first_calls_together),
        cmocka_unit_test(any_thread_frees_or_resizes_any_block),
        cmocka_unit_test(producers_feed_consumers),
        cmocka_unit_test(blocks_outlive_short_threads),
        cmocka_unit_test(slabs_fill_and_empty_under_contention),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
