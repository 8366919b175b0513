/* The two ends of a process, and the neighbours that it may have. */
#include "allocator.h"
#include "blocks.h"
#include "child_process.h"
#include "threads_portable.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

static void *early_blocks[8];
static atomic_size_t arrived;

static void make_first_call(void *slot) {
    atomic_fetch_add(&arrived, 1);
    while (atomic_load(&arrived) < COUNT_OF(early_blocks))
        thread_yield();
    *(void **)slot = stamped_new(100);
    churn((uintptr_t)slot, 100, 256 * KIB);
}

/* Runs before every constructor, libc's and Shale's included. */
static void before_constructors(int argc, char **argv, char **environment) {
    (void)environment;
    if (argc < 3 || strcmp(argv[2], "check_early_blocks") != 0)
        return;
    struct thread threads[COUNT_OF(early_blocks)];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_start(&threads[i], make_first_call, &early_blocks[i]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(&threads[i]);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **, char **) = before_constructors;

static void check_early_blocks(void) {
    for (size_t i = 0; i < COUNT_OF(early_blocks); i++) {
        REQUIRE(from_expected_allocator(early_blocks[i]));
        stamped_free(early_blocks[i]);
    }
}

TEST(threads_allocate_before_any_constructor) {
    for (int i = 0; i < 10; i++)
        assert_success(run_scene((struct launch){.scene = "check_early_blocks"}));
}

static void work(void *unused) {
    (void)unused;
    churn(1, 2000, 2 * MIB);
    stamped_free(stamped_resize(stamped_new(40 * MIB), 50 * MIB));
    malloc_trim(0);
}

static void beside_the_wrapper(void) {
    prove_allocator();
    const atomic_int *calls = dlsym(RTLD_DEFAULT, "wrapped_calls");
    REQUIRE(calls != NULL && atomic_load(calls) > 0);
    work(NULL);
    thread_run(work, NULL);
}

TEST(wrappers_of_mmap_and_getenv_may_allocate) {
    const char *shale = on_shale() ? getenv("LD_PRELOAD") : "";
    char preload[8192];
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s %s", WRAPPER_PATH, shale);
    assert_success(
        run_scene((struct launch){.scene = "beside_the_wrapper", .environment = {preload}}));
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s %s", shale, WRAPPER_PATH);
    assert_success(
        run_scene((struct launch){.scene = "beside_the_wrapper", .environment = {preload}}));
}

/* Streams are flushed after every destructor has run. */
static ssize_t write_late(void *block, const char *text, size_t length) {
    stamped_free(block);
    work(NULL);
    thread_run(work, NULL);
    return write(STDOUT_FILENO, text, length);
}

static void allocate_after_destructors(void) {
    prove_allocator();
    fputs("1", fopencookie(stamped_new(500), "w", (cookie_io_functions_t){.write = write_late}));
}

TEST(nothing_is_torn_down_at_exit) {
    const struct launch launch = {.scene = "allocate_after_destructors"};
    assert_int_equal(assert_success(run_scene(launch)), 1);
}

static void close_other_files(void) {
    for (int file = 3; file < 1024; file++)
        fcntl(file, F_SETFD, FD_CLOEXEC);
}

static void leave_no_trace(void) {
    REQUIRE(errno == 0);
    prove_allocator();
    work(NULL);
    REQUIRE(thread_count() == 1);
    for (int file = 3; file < 1024; file++)
        REQUIRE(fcntl(file, F_GETFD) == -1);
}

TEST(no_thread_no_output_no_descriptor) {
    const struct outcome outcome =
        run_scene((struct launch){"leave_no_trace", .prepare = close_other_files});
    assert_success(outcome);
    assert_string_equal(outcome.output, "");
}

static void use_plugin(void *plugin) {
    bool (*check)(void) = (bool (*)(void))dlsym(plugin, "plugin_sees_failures");
    void *(*make)(void) = (void *(*)(void))dlsym(plugin, "plugin_new");
    void (*destroy)(void *) = (void (*)(void *))dlsym(plugin, "plugin_delete");
    REQUIRE(check != NULL && make != NULL && destroy != NULL && check());
    void *block = make();
    REQUIRE(from_expected_allocator(block));
    destroy(block);
}

/* The loader allocates here too, for the plug-in and for each thread's share of its TLS. */
TEST(a_private_cxx_plugin_gets_its_handler_and_bad_alloc) {
    for (int i = 0; i < 3; i++) {
        void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
        assert_non_null(plugin);
        assert_null(dlsym(RTLD_DEFAULT, "__cxa_throw"));
        use_plugin(plugin);
        thread_run(use_plugin, plugin);
        assert_int_equal(dlclose(plugin), 0);
    }
}

TEST(so_does_one_with_its_own_copy_of_the_runtime) {
    void *plugin = dlopen(STATIC_PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(plugin);
    use_plugin(plugin);
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(check_early_blocks), SCENE(beside_the_wrapper),
                                   SCENE(allocate_after_destructors), SCENE(leave_no_trace)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_allocate_before_any_constructor),
        cmocka_unit_test(wrappers_of_mmap_and_getenv_may_allocate),
        cmocka_unit_test(nothing_is_torn_down_at_exit),
        cmocka_unit_test(no_thread_no_output_no_descriptor),
        cmocka_unit_test(a_private_cxx_plugin_gets_its_handler_and_bad_alloc),
        cmocka_unit_test(so_does_one_with_its_own_copy_of_the_runtime),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
