/* A loop finds its memory still there, and what is kept for it does not add to its peak. */
#include "heap.h"

static size_t size; /* Of the blocks of a round. */

/* Per thousand pages that a round uses, once the loop has earned its memory. */
static size_t faults_per_mille(void (*round)(void), size_t bytes, long pause) {
    enum { COUNTED = 5 };
    forgo_huge_pages();
    size_t before = 0;
    for (int done = 0; done < EARNING_ROUNDS + COUNTED; done++) {
        before = done == EARNING_ROUNDS ? page_faults() : before;
        round();
        sleep_milliseconds(pause);
    }
    return (page_faults() - before) * 1000 / (COUNTED * bytes / page_size());
}

static void make_next_layer(void) {
    static void *last;
    void *const next = touch_pages(aligned_alloc(64, size), size);
    free(last);
    last = next;
}

static size_t faults_in_layers_of(size_t layer) {
    size = layer;
    return faults_per_mille(make_next_layer, size, 0);
}

TEST(a_loop_that_makes_each_array_from_the_last_reuses_them) {
    ASSERT_EACH_WITHIN(faults_in_layers_of, 0, 20, MIB, 8 * MIB, 40 * MIB, 100 * MIB);
}

enum { REQUEST = 8 * MIB };

static void serve_request(void) {
    free_heap(fill_heap(REQUEST, size));
}

static size_t faults_in_paced_requests_for(size_t block_size) {
    size = block_size;
    return faults_per_mille(serve_request, REQUEST, 100);
}

TEST(requests_at_a_pace_find_their_memory_still_there) {
    ASSERT_EACH_WITHIN(faults_in_paced_requests_for, 0, 50, 1000, 256 * KIB, REQUEST);
}

static void fill_an_array(void) {
    free(touch_pages(malloc(size), size));
}

static size_t faults_in_paced_arrays_of(size_t array) {
    size = array;
    return faults_per_mille(fill_an_array, size, 300);
}

/* Earning this much at this pace takes several periods of decay. */
TEST(a_slow_loop_keeps_its_credit_until_it_has_enough) {
    ASSERT_EACH_WITHIN(faults_in_paced_arrays_of, 0, 50, 40 * MIB);
}

static void serve_request_with_a_spare_buffer(void) {
    serve_request();
    free(memset(overcommitted(64 * MIB), 1, 100));
}

static size_t faults_beside_a_spare_buffer_for(size_t block_size) {
    size = block_size;
    return faults_per_mille(serve_request_with_a_spare_buffer, REQUEST, 0);
}

TEST(a_buffer_for_the_worst_case_does_not_evict_a_loops_memory) {
    ASSERT_EACH_WITHIN(faults_beside_a_spare_buffer_for, 0, 50, 1000, 100000, MIB);
}

static void use_and_wipe_a_work_area(void) {
    void *const area = touch_pages(calloc(1, size), size);
    explicit_bzero(area, size);
    free(area);
}

static size_t faults_in_work_areas_of(size_t area) {
    size = area;
    return faults_per_mille(use_and_wipe_a_work_area, size, 0);
}

TEST(a_work_area_from_calloc_is_reused_though_it_is_left_zero) {
    ASSERT_EACH_WITHIN(faults_in_work_areas_of, 0, 20, 256 * KIB, MIB, 3 * MIB, 16 * MIB);
}

/* As an interpreter does for each read from a socket. */
static void read_and_shrink(void) {
    for (int i = 0; i < 20; i++)
        free(realloc(touch_pages(malloc(size + 33), size / 4), size / 4 + 33));
}

static size_t faults_in_reading_into(size_t buffer) {
    size = buffer;
    return faults_per_mille(read_and_shrink, 20 * size / 4, 0);
}

TEST(a_buffer_that_is_shrunk_before_it_is_freed_is_reused) {
    ASSERT_EACH_WITHIN(faults_in_reading_into, 0, 20, 64 * KIB, 256 * KIB, MIB, 8 * MIB);
}

/* Each array is a step longer than the last, so nothing that is kept fits the next. Two are live at
 * once. The result is what was held beyond those, at the worst. */
static size_t excess_in_concatenating_to(size_t final) {
    const size_t before = held();
    size_t peak = 0;
    void *last = NULL;
    for (size_t length = final / 64; length <= final; length += final / 64) {
        void *const next = touch_pages(malloc(length), length);
        const size_t now = held();
        peak = now > peak ? now : peak;
        free(last);
        last = next;
    }
    return growth(before + 2 * final + final / 8, peak);
}

TEST(what_is_kept_does_not_raise_the_peak_of_a_growing_array) {
    ASSERT_EACH_WITHIN(excess_in_concatenating_to, 0, 2 * MIB, MIB, 3 * MIB, 12 * MIB, 40 * MIB);
}

/* A loop earns its memory in one size, and then the program needs as much in another. */
static size_t excess_in_changing_from(size_t block_size) {
    enum { BYTES = 32 * MIB };
    const size_t before = held();
    for (int round = 0; round < EARNING_ROUNDS; round++)
        free_heap(fill_heap(BYTES, block_size));
    const size_t kept = growth(before, held());
    fill_heap(BYTES, 3000);
    return growth(before + (kept > BYTES ? kept : BYTES) + BYTES / 10, held());
}

TEST(what_is_kept_in_one_size_does_not_raise_the_peak_in_another) {
    ASSERT_EACH_WITHIN(excess_in_changing_from, 0, 2 * MIB, 20 * KIB, 100 * KIB, MIB, 8 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_that_makes_each_array_from_the_last_reuses_them),
        cmocka_unit_test(requests_at_a_pace_find_their_memory_still_there),
        cmocka_unit_test(a_slow_loop_keeps_its_credit_until_it_has_enough),
        cmocka_unit_test(a_buffer_for_the_worst_case_does_not_evict_a_loops_memory),
        cmocka_unit_test(a_work_area_from_calloc_is_reused_though_it_is_left_zero),
        cmocka_unit_test(a_buffer_that_is_shrunk_before_it_is_freed_is_reused),
        cmocka_unit_test(what_is_kept_does_not_raise_the_peak_of_a_growing_array),
        cmocka_unit_test(what_is_kept_in_one_size_does_not_raise_the_peak_in_another),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
