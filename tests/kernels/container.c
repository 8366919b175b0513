/* Programs in a real cgroup, with its out-of-memory killer and its swap. */
#include "blocks.h"
#include "guest.h"

#include <errno.h>
#include <malloc.h>
#include <sys/stat.h>

#define CONTAINER "/sys/fs/cgroup/shale-test"
#define CAPACITY (64 * MIB)

static void enter_container(void) {
    write_number(CONTAINER "/cgroup.procs", (size_t)getpid());
}

/* Runs a scene in a new container. A kill must be the work of the container's killer. */
static struct outcome run_contained(const char *scene, size_t block_size, const char *setting,
                                    size_t swap) {
    REQUIRE(mkdir(CONTAINER, 0700) == 0);
    write_number(CONTAINER "/memory.max", CAPACITY);
    write_number(CONTAINER "/memory.swap.max", swap);
    char size[64];
    snprintf(size, sizeof size, "TEST_BLOCK_SIZE=%zu", block_size);
    const struct outcome outcome =
        run_scene((struct launch){scene, {size, setting}, enter_container});
    const size_t kills = number_after(CONTAINER "/memory.events", "\noom_kill ");
    REQUIRE(rmdir(CONTAINER) == 0);
    printf("Blocks of %zu: status %d. %s%s\n", block_size, outcome.status, outcome.output,
           outcome.errors);
    assert_int_equal(kills > 0, outcome.status == 128 + SIGKILL);
    return outcome;
}

static size_t begin_scene(void) {
    prove_allocator();
    const char *const block_size = getenv("TEST_BLOCK_SIZE");
    REQUIRE(block_size != NULL);
    return strtoul(block_size, NULL, 10);
}

/* Allocates up to twice the capacity, writes to the first bytes of each block, and prints how much
 * it was given. The blocks are chained, and freed at the end, after which there is room again. */
static void allocate(size_t size, size_t written) {
    void *chain = NULL;
    size_t total = 0;
    for (void **block; total < 2 * CAPACITY && (block = malloc(size)) != NULL; total += size) {
        memset(block, 1, written);
        *block = chain;
        chain = block;
    }
    REQUIRE(total >= 2 * CAPACITY || errno == ENOMEM);
    while (chain != NULL) {
        void *const next = *(void **)chain;
        free(chain);
        chain = next;
    }
    stamped_free(stamped_new(CAPACITY / 2));
    printf("%zu", total);
}

static void fill_blocks(void) {
    const size_t size = begin_scene();
    allocate(size, size);
}

static void barely_touch_blocks(void) {
    allocate(begin_scene(), 200);
}

TEST(without_a_limit_the_kernel_kills) {
    assert_int_equal(run_contained("fill_blocks", 4000, NULL, 0).status, 128 + SIGKILL);
}

TEST(a_limit_in_percent_refuses_before_the_kernel_kills) {
    const size_t sizes[] = {200, 4000, 128 * KIB, 5 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct outcome outcome = run_contained("fill_blocks", sizes[i], "SHALE_LIMIT=90%", 0);
        assert_int_equal(outcome.status, 0);
        assert_in_range(strtoul(outcome.output, NULL, 10), CAPACITY / 4 * 3, CAPACITY);
    }
}

TEST(a_limit_in_percent_refuses_no_untouched_blocks) {
    const size_t sizes[] = {128 * KIB, MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct outcome outcome =
            run_contained("barely_touch_blocks", sizes[i], "SHALE_LIMIT=90%", 0);
        assert_int_equal(assert_success(outcome), 2 * CAPACITY);
    }
}

static size_t swapped_bytes(void) {
    return number_after("/proc/self/smaps_rollup", "\nSwap:") * KIB;
}

/* A page in swap is not resident, and yet is neither zero nor given back. */
static void outgrow_memory(void) {
    static void *blocks[32768];
    const size_t size = begin_scene();
    const size_t count = CAPACITY / 2 * 3 / size;
    REQUIRE(count <= COUNT_OF(blocks));
    for (size_t i = 0; i < count; i++)
        blocks[i] = stamped_new(size);
    REQUIRE(swapped_bytes() > CAPACITY / 4);
    for (size_t i = 0; i < count; i += 2) {
        free(blocks[i]);
        blocks[i] = calloc(1, size);
        REQUIRE(blocks[i] != NULL && is_filled(blocks[i], size, 0));
        stamp(blocks[i], size);
    }
    for (size_t i = 0; i < count; i++)
        stamped_free(blocks[i]);
    malloc_trim(0);
    REQUIRE(swapped_bytes() < CAPACITY / 16);
}

TEST(swapped_blocks_are_kept_cleared_and_given_back) {
    if (number_after("/proc/meminfo", "\nSwapTotal:") == 0)
        skip_because("this guest has no swap");
    assert_success(run_contained("outgrow_memory", 4000, NULL, GIB));
    assert_success(run_contained("outgrow_memory", MIB, NULL, GIB));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(fill_blocks), SCENE(barely_touch_blocks),
                                   SCENE(outgrow_memory)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    require_guest();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_limit_the_kernel_kills),
        shale_only_test(a_limit_in_percent_refuses_before_the_kernel_kills),
        cmocka_unit_test(a_limit_in_percent_refuses_no_untouched_blocks),
        cmocka_unit_test(swapped_blocks_are_kept_cleared_and_given_back),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
