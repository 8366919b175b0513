/* What a heap holds for each live byte, as it shrinks and changes shape. */
#include "heap.h"
#include "threads_portable.h"

#include <malloc.h>

/* Blocks with sizes spread evenly over a range. */
struct records {
    size_t least;
    size_t most;
    void **blocks;
    size_t count;
    uint64_t seed;
    struct thread thread;
};

static struct records plan_records(size_t bytes, size_t least, size_t most, uint64_t seed) {
    const size_t count = bytes / ((least + most) / 2);
    return (struct records){.least = least,
                            .most = most,
                            .blocks = new_table(count * sizeof(void *)),
                            .count = count,
                            .seed = seed};
}

static void *new_record(struct records *records) {
    return touched(records->least + next_random(&records->seed) % (records->most - records->least));
}

static void **pick_record(struct records *records) {
    return &records->blocks[next_random(&records->seed) % records->count];
}

static void fill_records(struct records *records) {
    for (size_t i = 0; i < records->count; i++)
        records->blocks[i] = new_record(records);
}

static void turn_records_over(struct records *records) {
    for (size_t i = 0; i < records->count; i++) {
        void **victim = pick_record(records);
        free(*victim);
        *victim = new_record(records);
    }
}

TEST(a_steady_dense_heap_purges_nothing) {
    struct records records = plan_records(48 * MIB, 64, 4 * KIB, 1);
    fill_records(&records);
    turn_records_over(&records);
    const uint64_t before = statistics_now().purge_calls;
    for (int turn = 0; turn < 12; turn++) {
        sleep_milliseconds(250);
        turn_records_over(&records);
    }
    assert_int_equal(statistics_now().purge_calls, before);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_dense_heap_purges_nothing),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
