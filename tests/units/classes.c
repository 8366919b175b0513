/* The tables of size classes, against plain restatements. */
#include "test.h"

#include "shale.c" /* NOLINT(bugprone-suspicious-include) */

static size_t class_for(size_t size) {
    return size <= SMALL_MAX ? class_of_size(size) : class_of_middling_size(size);
}

TEST(each_kind_of_class_ends_at_its_largest_size) {
    assert_int_equal(class_size(0), 0);
    assert_int_equal(class_size(SMALL_END - 1), SMALL_MAX);
    assert_int_equal(class_size(SLAB_END - 1), SLAB_BLOCK_MAX);
    assert_int_equal(class_size(BIN_COUNT - 1), MIDDLING_MAX);
    assert_in_range(CLASS_COUNT, BIN_COUNT + 1, smaller(SHALE_MAX_CLASSES, ENTRY_UNITS));
    assert_false(size_is_middling(MIDDLING_MAX + 1));
    assert_false(class_is_middling(BIN_COUNT));
}

TEST(each_size_gets_the_least_class_that_holds_it) {
    assert_int_equal(class_of_size(0), 1);
    size_t least = 1;
    for (size_t size = 1; size <= MIDDLING_MAX; size++) {
        least += size > class_size(least);
        REQUIRE(class_for(size) == least && size <= class_size(least));
        REQUIRE(size_is_middling(size) == (size > SMALL_MAX));
        REQUIRE(class_is_middling(least) == (size > SMALL_MAX));
    }
}

TEST(rounding_adds_at_most_an_eighth_in_a_slab_and_a_quarter_in_a_span) {
    for (size_t size_class = 1; size_class < BIN_COUNT; size_class++) {
        const size_t below = class_size(size_class - 1);
        assert_in_range(class_size(size_class) - below, MIN_ALIGNMENT,
                        larger(MIN_ALIGNMENT, below / (size_class < SLAB_END ? 8 : 4)));
    }
}

TEST(a_header_on_a_power_of_two_costs_little) {
    for (size_t power = 512; power <= 64 * KIB; power *= 2)
        assert_in_range(class_size(class_for(power + 24)), power + 24, power + power / 16);
}

TEST(every_block_is_aligned_to_16_bytes) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        assert_int_equal(class_size(size_class) % 16, 0);
}

TEST(the_class_of_a_multiple_of_a_power_of_two_is_a_multiple_of_it) {
    for (size_t power = MIN_ALIGNMENT; power <= MIDDLING_MAX; power *= 2)
        for (size_t size = power; size <= MIDDLING_MAX; size += power)
            REQUIRE(class_size(class_for(size)) % power == 0);
}

TEST(an_array_gets_the_least_of_its_classes_that_holds_it) {
    for (size_t count = 2; count <= BIN_DEEP_BLOCKS + 1; count++) {
        const size_t size_class = class_of_array(count);
        assert_in_range(size_class, BIN_COUNT, CLASS_COUNT - 1);
        assert_in_range(count * sizeof(void *),
                        size_class == BIN_COUNT ? 0 : class_size(size_class - 1) + 1,
                        class_size(size_class));
    }
}

TEST(a_slab_fits_its_blocks_and_its_records) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct size_class *const shape = &size_classes[size_class];
        const size_t size = shape->units * UNIT;
        if (size_class >= SLAB_END && size_class < BIN_COUNT) {
            assert_true(size == 0 && shape->size % UNIT == 0);
            continue;
        }
        assert_in_range(shape->capacity, size_class < SMALL_END ? 4 : 1, SLAB_MAX_BLOCKS);
        assert_in_range((size_t)shape->capacity * shape->size, size - size / 32, size);
        assert_in_range(size / PAGE, 1, 64); /* A word has a bit for each. */
        assert_in_range(slab_pool_for(size_class) - slab_pools, 0, SLAB_POOLS - 1);
        assert_in_range(sizeof(struct slab) + slab_words(size_class) * sizeof(uint64_t), 1,
                        slab_pool_for(size_class)->record_size);
    }
}

TEST(a_reciprocal_divides_every_offset_exactly) {
    const struct slab slab = {.base = (char *)GIB};
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct size_class *const shape = &size_classes[size_class];
        for (size_t offset = 0; offset < shape->units * UNIT; offset++) {
            const size_t number = offset / shape->size;
            const bool starts_block = offset % shape->size == 0;
            REQUIRE(block_number(offset, shape->reciprocal) == number);
            REQUIRE(((offset * shape->reciprocal & PRODUCT_REMAINDER) == 0) == starts_block);
            REQUIRE(slab_block_number(&slab, size_class, (void *)(GIB + offset)) ==
                    (starts_block ? number : shape->capacity));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_class_ends_at_its_largest_size),
        cmocka_unit_test(each_size_gets_the_least_class_that_holds_it),
        cmocka_unit_test(rounding_adds_at_most_an_eighth_in_a_slab_and_a_quarter_in_a_span),
        cmocka_unit_test(a_header_on_a_power_of_two_costs_little),
        cmocka_unit_test(every_block_is_aligned_to_16_bytes),
        cmocka_unit_test(the_class_of_a_multiple_of_a_power_of_two_is_a_multiple_of_it),
        cmocka_unit_test(an_array_gets_the_least_of_its_classes_that_holds_it),
        cmocka_unit_test(a_slab_fits_its_blocks_and_its_records),
        cmocka_unit_test(a_reciprocal_divides_every_offset_exactly)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
