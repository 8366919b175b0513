/* A slab whose free blocks lie on purged pages, near the limit, taken through a refill by hand. */
#include "test.h"

#include "../verify/checks.h"

#include "shale.c" /* NOLINT(bugprone-suspicious-include) */

#define BLOCKS 16 /* They fill one slab. */
#define LIVE 4    /* They fill its first page. */

struct scene {
    struct caller caller;
    size_t size_class;
    void *blocks[BLOCKS];
};

/* Leaves a slab with only its first page in use, and the limit with so much room. */
static struct scene sparse_slab(size_t room) {
    heap_start();
    counter_set(&option_values[OPTION_LIMIT], 0);
    struct scene scene = {{.shard = usage_shard()}, class_of_size(UNIT / BLOCKS), {NULL}};
    housekeeping_purge_all(true); /* Lists an earlier scene's slab, which is then used up. */
    while (central_take_listed(&scene.caller, scene.size_class) != NULL) {
    }
    assert_int_equal(
        central_take(&scene.caller, scene.size_class, scene.blocks + BLOCKS, BLOCKS, 0), BLOCKS);
    central_give(&scene.caller, scene.size_class, scene.blocks, BLOCKS - LIVE);
    housekeeping_purge_all(true);
    counter_set(&option_values[OPTION_LIMIT], counter_get(&limit_promised) + room);
    return scene;
}

TEST(a_refill_takes_one_block_if_the_limit_has_room_for_no_more) {
    struct scene scene = sparse_slab(os_page_size());
    void *taken[2 * LIVE];
    assert_in_range(
        central_take(&scene.caller, scene.size_class, taken + COUNT_OF(taken), COUNT_OF(taken), 0),
        1, COUNT_OF(taken));
}

TEST(a_block_that_returns_while_its_slab_is_being_shelved_can_be_found) {
    struct scene scene = sparse_slab(0);
    struct slab_search search = {&scene.caller, scene.size_class, SKIPS_PER_CALL, 0};
    assert_null(hold_slab(&search, FROM_OWN_SHARD)); /* It is draining, and so is set aside. */
    struct slab *const slab = hold_from_elsewhere(&search);
    assert_ptr_equal(slab, slab_at(scene.blocks[BLOCKS - 1]));
    void *taken[1];
    int32_t hold = LET_GO;
    assert_int_equal(take_from_slab(slab, &search, taken + 1, 1, true, false, &hold), 0);
    void *const returned = scene.blocks[BLOCKS - 1];
    central_give(&scene.caller, scene.size_class, &returned, 1);
    settle_slab(&scene.caller, slab, scene.size_class, 0, 0, hold);
    assert_ptr_equal(central_take_listed(&scene.caller, scene.size_class), returned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refill_takes_one_block_if_the_limit_has_room_for_no_more),
        cmocka_unit_test(a_block_that_returns_while_its_slab_is_being_shelved_can_be_found)};
    return run_listed_tests(tests, COUNT_OF(tests), NULL);
}
