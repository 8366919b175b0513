/* A fully static program on the override. If Shale lacked one of these calls, the C library's
 * allocator would be linked beside it. */
#include "allocator.h"
#include "threads_portable.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool stop;

static void allocate_some(void *unused) {
    (void)unused;
    void *blocks[200];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = calloc(1, 1 + i * i * 2);
        REQUIRE(shale_owns(blocks[i]));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static void churn(void *unused) {
    while (!atomic_load(&stop))
        allocate_some(unused);
}

TEST(the_c_library_allocates_from_shale) {
    char *text = NULL;
    assert_int_equal(asprintf(&text, "%d", 1234), 4);
    assert_true(shale_owns(text));
    free(text);
}

TEST(fork_beside_a_thread_that_allocates) {
    struct thread thread;
    thread_start(&thread, churn, NULL);
    for (int i = 0; i < 20; i++) {
        const pid_t child = fork();
        if (child == 0) {
            allocate_some(NULL);
            thread_run(allocate_some, NULL);
            _exit(0);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    atomic_store(&stop, true);
    thread_join(&thread);
}

#ifdef __GLIBC__
static size_t bytes_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(mallinfo2_and_malloc_trim_act_on_shales_heap) {
    static void *blocks[4096];
    const size_t before = bytes_in_use();
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = malloc(4 * KIB);
        REQUIRE(blocks[i] != NULL);
        memset(blocks[i], 1, 4 * KIB);
    }
    assert_in_range(bytes_in_use(), 16 * MIB, before + 20 * MIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    assert_int_equal(malloc_trim(0), 1);
    assert_in_range(bytes_in_use(), 0, before + MIB);
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_c_library_allocates_from_shale),
#ifdef __GLIBC__
        cmocka_unit_test(mallinfo2_and_malloc_trim_act_on_shales_heap),
#endif
        cmocka_unit_test(fork_beside_a_thread_that_allocates),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
