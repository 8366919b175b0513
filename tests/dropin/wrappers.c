/* No way back into malloc through a wrapper of a libc function, but those that must hear of pages
 * that go: see every_wrapper.c. */
#include "dropin.h"

/* This calls nothing but the allocator. */
static void work_unwrapped(void *unused) {
    (void)unused;
    void *blocks[3000];
    const char **last = find(RTLD_DEFAULT, "last_wrapped");
    *last = NULL;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const size_t size = random_size(&seed, i % 100 ? 64 * KIB : 64 * MIB);
        blocks[i] = i % 3 == 0 ? calloc(1, size) : i % 3 == 1 ? malloc(size) : memalign(256, size);
        blocks[i] = realloc(blocks[i], random_size(&seed, i % 200 ? 64 * KIB : 64 * MIB));
    }
    REQUIRE(malloc(opaque(SIZE_MAX / 4)) == NULL && malloc_usable_size(blocks[0]) > 0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    malloc_trim(0);
    if (*last != NULL)
        test_stop(__FILE__, __LINE__, *last);
}

static void work_beside_wrappers(void) {
    prove_allocator();
    const char **last = find(RTLD_DEFAULT, "last_wrapped");
    *last = NULL;
    struct timespec now;
    REQUIRE(clock_gettime(CLOCK_MONOTONIC, &now) == 0 && *last != NULL);
    work_unwrapped(NULL);
    for (int i = 0; i < 2; i++)
        thread_run(work_unwrapped, NULL);
}

static void wrap_with(const char *setting) {
    const char *orders[] = {"LD_PRELOAD=" LIBRARY("every_wrapper") " " SHALE_LIBRARY,
                            "LD_PRELOAD=" SHALE_LIBRARY " " LIBRARY("every_wrapper")};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        assert_success(run_scene(
            (struct launch){.scene = "work_beside_wrappers", .environment = {orders[i], setting}}));
}

TEST(no_allocation_calls_a_wrapper) {
    wrap_with(NULL);
}

TEST(nor_does_one_that_is_profiled) {
    wrap_with("SHALE_PROFILE=" FOLDER "/wrapped.prof");
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(work_beside_wrappers)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_allocation_calls_a_wrapper),
        cmocka_unit_test(nor_does_one_that_is_profiled),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
