/* A small block that is freed twice, or at a misaligned address, stops the program at that call. */
#include "allocator.h"
#include "blocks.h"
#include "child_process.h"
#include "threads_portable.h"

#include <malloc.h>
#include <semaphore.h>

static const size_t sizes[] = {8, 24, 240, 1000, 2400, 4096, 24000, 32768};

enum { MOST = 1000 };
static char *blocks[MOST];
static size_t count;

/* Called through this, free is not known to end a block's life. */
static void (*volatile release)(void *) = free;

static void take_blocks(size_t size) {
    count = 512 * KIB / size < MOST ? 512 * KIB / size : MOST;
    for (size_t i = 0; i < count; i++)
        REQUIRE((blocks[i] = malloc(size)) != NULL);
}

static void free_blocks(void) {
    for (size_t i = 0; i < count; i++)
        release(blocks[i]);
}

/* A thread's bins are shallow until it has done some work. */
static void warm_up(size_t size) {
    for (int round = 0; round < 100; round++) {
        take_blocks(size);
        free_blocks();
    }
}

/* Each of these frees the middle one of the blocks, and sends it somewhere. */

static void into_own_bin(void) {
    release(blocks[count / 2]);
    release(blocks[0]);
}

static sem_t freed;

static void free_and_sleep(void *unused) {
    (void)unused;
    const size_t size = malloc_usable_size(blocks[0]);
    for (int round = 0; round < 2000; round++)
        release(malloc(size));
    release(blocks[count / 2]);
    sem_post(&freed);
    for (;;)
        pause();
}

static void into_another_threads_bin(void) {
    static struct thread other;
    REQUIRE(sem_init(&freed, 0, 0) == 0);
    thread_start(&other, free_and_sleep, NULL);
    REQUIRE(sem_wait(&freed) == 0);
}

/* More follow than a bin holds. Some stay, and so keep their slabs. */
static void into_the_depot(void) {
    release(blocks[count / 2]);
    for (size_t i = 0; i < count; i++) {
        if (i != count / 2 && i % 8 != 1)
            release(blocks[i]);
    }
}

static void into_its_slab(void) {
    release(blocks[count / 2]);
    malloc_trim(0);
}

/* With it go all the blocks that share its page. */
static void onto_a_purged_page(void) {
    const uintptr_t middle = (uintptr_t)blocks[count / 2];
    for (size_t i = 0; i < count; i++) {
        if ((uintptr_t)blocks[i] - (middle - 5 * KIB) < 10 * KIB)
            release(blocks[i]);
    }
    malloc_trim(0);
}

/* A purge wipes what free wrote in the blocks, and then their slab is used again. The block for the
 * misuse is one that lies a little beyond those that the refill took. */
static void onto_a_purged_page_before_a_refill(void) {
    const size_t size = malloc_usable_size(blocks[0]);
    for (size_t i = 0; i < count; i++) {
        if (i % 63 != 1)
            release(blocks[i]);
    }
    malloc_trim(0);
    char *const refilled = malloc(size);
    char *farthest = refilled;
    for (size_t i = 0; i < count; i++) {
        if (i % 63 != 1 && (uintptr_t)blocks[i] - (uintptr_t)refilled < 16 * size &&
            blocks[i] > farthest)
            farthest = blocks[i];
    }
    release(malloc(size));
    release(refilled);
    blocks[count / 2] = farthest;
}

static void away_with_its_slab(void) {
    free_blocks();
    malloc_trim(0);
}

static void nowhere(void) {}

struct misuse {
    void (*send)(void);
    size_t size;
    size_t offset;
};

/* A trim leaves the bins without room, and the frees of spares give them some again. */
static void commit(const void *argument) {
    const struct misuse *misuse = argument;
    warm_up(misuse->size);
    take_blocks(misuse->size);
    void *spares[8];
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        spares[i] = malloc(misuse->size);
    misuse->send();
    if (misuse->send != into_the_depot) {
        release(spares[0]);
        release(spares[1]);
    }
    release(blocks[count / 2] + misuse->offset);
}

static void assert_stopped(void (*send)(void), bool is_freed) {
    const size_t offsets[] = {0, 1, 8};
    size_t missed = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t j = is_freed ? 0 : 1; j < COUNT_OF(offsets); j++) {
            const struct outcome outcome =
                run_forked(commit, &(struct misuse){send, sizes[i], offsets[j]});
            if (outcome.status != 128 + SIGABRT || (on_shale() && !is_one_report(outcome.errors))) {
                printf("Size %zu, offset %zu: status %d. %s\n", sizes[i], offsets[j],
                       outcome.status, outcome.errors);
                missed++;
            }
        }
    }
    assert_int_equal(missed, 0);
}

TEST(a_live_block_is_not_freed_at_a_misaligned_address) {
    assert_stopped(nowhere, false);
}

TEST(a_block_in_the_threads_own_bin_is_not_freed_again) {
    assert_stopped(into_own_bin, true);
}

TEST(a_block_in_another_threads_bin_is_not_freed_again) {
    assert_stopped(into_another_threads_bin, true);
}

TEST(a_block_in_the_depot_is_not_freed_again) {
    assert_stopped(into_the_depot, true);
}

TEST(a_block_that_is_back_in_its_slab_is_not_freed_again) {
    assert_stopped(into_its_slab, true);
}

TEST(a_block_on_a_purged_page_is_not_freed_again) {
    assert_stopped(onto_a_purged_page, true);
    assert_stopped(onto_a_purged_page_before_a_refill, true);
}

TEST(a_block_whose_slab_is_gone_is_not_freed_again) {
    assert_stopped(away_with_its_slab, true);
}

/* A program may come by such bytes honestly, by copying memory that it never wrote. */
TEST(a_live_block_may_hold_what_it_held_when_it_was_free) {
    static struct {
        const char *block;
        char head[16];
    } seen[MOST];
    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        warm_up(sizes[i]);
        take_blocks(sizes[i]);
        free_blocks();
        for (size_t old = 0; old < count; old++) {
            seen[old].block = blocks[old];
            memcpy(seen[old].head, blocks[old], sizeof seen[old].head);
        }
        take_blocks(sizes[i]);
        size_t restored = 0;
        for (size_t pair = 0; pair < count * count; pair++) {
            if (seen[pair / count].block == blocks[pair % count]) {
                memcpy(blocks[pair % count], seen[pair / count].head, sizeof seen[0].head);
                restored++;
            }
        }
        assert_true(restored > 0);
        free_blocks();
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_block_is_not_freed_at_a_misaligned_address),
        cmocka_unit_test(a_block_in_the_threads_own_bin_is_not_freed_again),
        cmocka_unit_test(a_block_in_another_threads_bin_is_not_freed_again),
        cmocka_unit_test(a_block_in_the_depot_is_not_freed_again),
        cmocka_unit_test(a_block_that_is_back_in_its_slab_is_not_freed_again),
        cmocka_unit_test(a_block_on_a_purged_page_is_not_freed_again),
        cmocka_unit_test(a_block_whose_slab_is_gone_is_not_freed_again),
        cmocka_unit_test(a_live_block_may_hold_what_it_held_when_it_was_free),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
