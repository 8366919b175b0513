/* Where blocks start, and when they stay there. */
#include "heap.h"

#include <pthread.h>

enum { ARRAYS = 16, LINE = 64, SETS = 64 };

/* The most of some arrays that start in one set of a first-level cache, which has 8 ways. */
static size_t most_in_one_set(size_t size, bool zeroed) {
    void *arrays[ARRAYS];
    size_t in_set[SETS] = {0};
    size_t most = 0;
    for (size_t i = 0; i < ARRAYS; i++) {
        arrays[i] = zeroed ? calloc(1, size) : malloc(size);
        REQUIRE(arrays[i] != NULL);
        const size_t count = ++in_set[(uintptr_t)arrays[i] / LINE % SETS];
        most = count > most ? count : most;
    }
    for (size_t i = 0; i < ARRAYS; i++)
        free(arrays[i]);
    return most;
}

TEST(arrays_that_are_used_in_lockstep_start_in_different_cache_sets) {
    size_t crowded = 0;
    for (size_t octave = 4 * KIB; octave <= 32 * MIB; octave *= 2) {
        for (size_t size = octave; size < 2 * octave; size += octave / 16) {
            const size_t most = most_in_one_set(size, size == octave + octave / 2);
            if (most > ARRAYS / 2)
                printf("%zu arrays of %zu bytes share a set\n", most, size);
            crowded += most > ARRAYS / 2;
        }
    }
    assert_int_equal(crowded, 0);
}

/* Plain blocks come and go between them, so that each kind reuses the other's memory. */
TEST(aligned_arrays_keep_their_alignment) {
    for (size_t size = 4 * KIB; size <= 16 * MIB; size += size / 3) {
        for (size_t alignment = 32; alignment <= 4 * MIB; alignment *= 2) {
            void *arrays[4];
            free(malloc(size));
            for (size_t i = 0; i < COUNT_OF(arrays); i++) {
                assert_int_equal(posix_memalign(&arrays[i], alignment, size), 0);
                assert_true(is_aligned(arrays[i], alignment));
                assert_true(shale_usable_size(arrays[i]) >= size);
            }
            for (size_t i = 0; i < COUNT_OF(arrays); i++)
                free(arrays[i]);
        }
    }
}

/* A buffer is grown for each message and shrunk after it. The first rounds may find it a place. */
static size_t moves_to_and_fro_from(size_t size) {
    void *buffer = stamped_new(size);
    size_t moves = 0;
    for (int step = 0; step < 200; step++) {
        const uintptr_t old = (uintptr_t)buffer;
        buffer = realloc(buffer, step % 2 == 0 ? size / 3 * 10 : size);
        REQUIRE(buffer != NULL);
        moves += step >= 20 && (uintptr_t)buffer != old;
    }
    REQUIRE(is_filled((struct stamp *)buffer + 1, size - sizeof(struct stamp),
                      (int)(((struct stamp *)buffer)->seal & 0xFF)));
    return moves;
}

TEST(a_buffer_that_is_resized_to_and_fro_stays_where_it_is) {
    ASSERT_EACH_WITHIN(moves_to_and_fro_from, 0, 0, 21000, 30000, 50000, 100000, 300000, MIB,
                       6 * MIB);
}

static void *replace_gift(void *gift) {
    free(gift);
    return malloc(8);
}

/* Otherwise threads that are each handed one of a row of blocks would go on sharing its line. */
TEST(a_thread_that_frees_a_gift_allocates_on_another_line) {
    for (size_t index = 0; index < 8; index++) {
        void *const gift = malloc(8);
        void *const neighbour = malloc(8);
        pthread_t thread;
        void *own;
        REQUIRE(pthread_create(&thread, NULL, replace_gift, gift) == 0);
        REQUIRE(pthread_join(thread, &own) == 0);
        assert_true((uintptr_t)own / LINE != (uintptr_t)neighbour / LINE);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_that_are_used_in_lockstep_start_in_different_cache_sets),
        cmocka_unit_test(aligned_arrays_keep_their_alignment),
        cmocka_unit_test(a_buffer_that_is_resized_to_and_fro_stays_where_it_is),
        cmocka_unit_test(a_thread_that_frees_a_gift_allocates_on_another_line),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
