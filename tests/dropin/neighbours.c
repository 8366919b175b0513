/* Shale beside the other allocators of a process. */
#include "dropin.h"
#include "filter.h"

#include <gnu/lib-names.h>

void *own_allocate(size_t alignment, size_t size);
void *mallocx(size_t size, int flags);

#define NO_PRELOAD "LD_PRELOAD="

static struct outcome play(const char *scene, const char *preload) {
    return run_scene((struct launch){.scene = scene, .environment = {preload}});
}

static void *from_libc(size_t size) {
    return FUNCTION(open_library(LIBC_SO, RTLD_NOW), malloc)(size);
}

static void *from_own_heap(size_t size) {
    return FUNCTION(RTLD_DEFAULT, own_allocate)(16, size);
}

static void *from_jemalloc(size_t size) {
    return FUNCTION(RTLD_DEFAULT, mallocx)(size, 0);
}

static void pass_blocks(void *(*allocate)(size_t)) {
    prove_allocator();
    for (size_t size = 16; size < MIB; size *= 3) {
        void *block = stamp(allocate(size), size);
        REQUIRE(!owned_by_shale(block));
        REQUIRE(malloc_usable_size(block) >= size);
        stamped_free(stamped_resize(block, 2 * size));
        free(allocate(size));
    }
}

static void pass_to_libc(void) {
    pass_blocks(from_libc);
}

/* The tracer's realloc asks for the next one each time, which is then Shale's again. */
static void pass_through_a_wrapper(void) {
    void *foreign = from_libc(100);
    open_library(LIBRARY("plugin"), RTLD_NOW | RTLD_DEEPBIND);
    free(realloc(foreign, 1000));
}

static void pass_to_own_heap(void) {
    const size_t *frees = find(RTLD_DEFAULT, "own_frees");
    pass_blocks(from_own_heap);
    REQUIRE(*frees >= 20);
}

static void pass_to_jemalloc(void) {
    pass_blocks(from_jemalloc);
}

static void assert_stopped(struct outcome outcome) {
    assert_int_equal(outcome.status, 128 + SIGABRT);
    assert_true(strncmp(outcome.errors, "shale: ", 7) == 0);
}

static void assert_passed_unless_hardened(struct outcome outcome) {
    if (hardened())
        assert_stopped(outcome);
    else
        assert_success(outcome);
}

TEST(a_foreign_block_goes_to_the_allocator_behind) {
    assert_passed_unless_hardened(play("pass_to_libc", NULL));
    assert_passed_unless_hardened(
        play("pass_through_a_wrapper", "LD_PRELOAD=" SHALE_LIBRARY " " LIBRARY("tracer")));
    assert_passed_unless_hardened(
        play("pass_to_own_heap", "LD_PRELOAD=" SHALE_LIBRARY " " LIBRARY("own_malloc")));
    assert_passed_unless_hardened(
        play("pass_to_jemalloc", "LD_PRELOAD=" SHALE_LIBRARY " libjemalloc.so.2"));
}

/* Neither allocator makes a system call of its own to reuse a block. */
static void cycle_without_the_kernel(void *(*allocate)(size_t)) {
    void *blocks[500];
    for (int round = 0; round < 20; round++) {
        const int allowed[] = {SYS_exit_group, SYS_write};
        if (round == 10)
            filter_calls(allowed, COUNT_OF(allowed), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            REQUIRE((blocks[i] = allocate(64)) != NULL);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            REQUIRE(malloc_usable_size(blocks[i]) >= 64);
            free(realloc(blocks[i], 60));
        }
    }
    _exit(0);
}

static void cycle_blocks_of_the_next(void) {
    prove_allocator();
    void *jemalloc = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD);
    void *home = jemalloc != NULL ? jemalloc : open_library(LIBC_SO, RTLD_NOW);
    void *(*allocate)(size_t) = FUNCTION(home, malloc);
    REQUIRE(!owned_by_shale(allocate(64)));
    cycle_without_the_kernel(allocate);
}

TEST(passing_a_block_on_takes_no_system_call) {
    assert_passed_unless_hardened(play("cycle_blocks_of_the_next", NULL));
    assert_passed_unless_hardened(
        play("cycle_blocks_of_the_next", "LD_PRELOAD=" SHALE_LIBRARY " libjemalloc.so.2"));
}

static void free_pointer(const void *pointer) {
    free((void *)pointer);
}

static void require_stopped(const void *pointer) {
    const struct outcome outcome = run_forked(free_pointer, pointer);
    REQUIRE(outcome.status == 128 + SIGABRT && strncmp(outcome.errors, "shale: ", 7) == 0);
}

static void free_wild_pointers(void) {
    static _Alignas(16) size_t in_data[8] = {0, 49};
    _Alignas(16) size_t on_stack[8] = {0, 49}; /* As the header of one of glibc's blocks. */
    size_t *in_mapping = calloc(1, 40 * MIB);
    in_mapping[1] = 49;
    char *foreign = from_libc(100);
    char *unmapped = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(munmap(unmapped, MIB) == 0);
    const void *pointers[] = {in_data + 2, on_stack + 2,    in_mapping + 2,
                              foreign + 1, unmapped + 4096, (void *)16};
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        require_stopped(pointers[i]);
}

/* The small block's page stays in use. The large one's goes with it. */
static void free_wild_pointers_after_foreign_blocks(void) {
    char *small = memset(from_libc(100), 0, 100);
    char *large = from_libc(MIB);
    REQUIRE(malloc_usable_size(small) >= 100);
    free(large);
    require_stopped(large); /* NOLINT(clang-analyzer-unix.Malloc) */
    require_stopped(small + 32);
    free_wild_pointers();
}

TEST(a_wild_pointer_is_not_passed_on) {
    assert_success(play("free_wild_pointers", NULL));
    assert_passed_unless_hardened(play("free_wild_pointers_after_foreign_blocks", NULL));
    assert_success(play("free_wild_pointers", "LD_PRELOAD=" SHALE_LIBRARY " libjemalloc.so.2"));
}

static void work_without_shale(void) {
    void *plugin = open_library(LIBRARY("plugin"), RTLD_NOW);
    void *strings = open_library(LIBRARY("cxx_plugin"), RTLD_NOW);
    for (int way = 0; way < 9; way++) {
        void *block = FUNCTION(plugin, plugin_allocate)(way, 96);
        REQUIRE(block != NULL && !owned_by_shale(block));
        REQUIRE(FUNCTION(plugin, plugin_consume)(block) >= 96);
    }
    REQUIRE(FUNCTION(strings, plugin_uses_strings)());
    REQUIRE(!owned_by_shale(FUNCTION(strings, plugin_new)()));

    void *asked_for = ((void *(*)(size_t))find(RTLD_DEFAULT, "shale_malloc"))(100);
    REQUIRE(owned_by_shale(asked_for));
    free(realloc(asked_for, 1000));
}

TEST(shale_disable_hands_every_call_back) {
    const char *preloads[] = {NULL, "LD_PRELOAD=" SHALE_LIBRARY " " LIBRARY("tracer")};
    for (size_t i = 0; i < COUNT_OF(preloads); i++)
        assert_success(run_scene((struct launch){.scene = "work_without_shale",
                                                 .environment = {"SHALE_DISABLE=1", preloads[i]}}));
}

static void work_under_a_tracer(void) {
    const _Atomic size_t *calls = find(RTLD_DEFAULT, "traced_calls");
    void *strings = open_library(LIBRARY("cxx_plugin"), RTLD_NOW);
    const size_t before = *calls;
    REQUIRE(owned_by_shale(FUNCTION(strings, plugin_new)()) && *calls > before);
    stamped_free(stamped_resize(stamped_new(100), MIB));
    churn(1, 1000, MIB);
}

TEST(a_tracer_in_front_sees_every_call_and_reaches_shale) {
    assert_success(play("work_under_a_tracer", "LD_PRELOAD=" LIBRARY("tracer") " " SHALE_LIBRARY));
}

TEST(a_program_with_its_own_malloc_keeps_one_heap) {
    assert_success(RUN(PROGRAM("own_malloc_user")));
}

static void use_plugins(const char *first, const char *second) {
    REQUIRE(dlsym(RTLD_DEFAULT, "shale_version") == NULL);
    void *plugins[] = {open_library(first, RTLD_NOW), open_library(second, RTLD_NOW)};
    for (size_t i = 0; i < COUNT_OF(plugins); i++) {
        REQUIRE(FUNCTION(plugins[i], plugin_uses_strings)());
        free(FUNCTION(plugins[i], plugin_new)());
    }
    find(open_library(LIBRARY("linked_plugin"), RTLD_NOW), "shale_version");
}

static void open_linked_plugin_first(void) {
    use_plugins(LIBRARY("linked_plugin"), LIBRARY("cxx_plugin"));
}

static void open_linked_plugin_last(void) {
    use_plugins(LIBRARY("cxx_plugin"), LIBRARY("linked_plugin"));
}

static void open_linked_plugin_deeply(void) {
    open_library(LIBRARY("linked_plugin"), RTLD_NOW | RTLD_DEEPBIND);
    open_linked_plugin_first();
}

TEST(a_plugin_that_links_shale_uses_the_heap_of_its_host) {
    assert_success(play("open_linked_plugin_first", NO_PRELOAD));
    assert_success(play("open_linked_plugin_last", NO_PRELOAD));
    assert_success(play("open_linked_plugin_deeply", NO_PRELOAD));
}

static void assert_stood_aside(struct outcome outcome) {
    assert_int_equal(outcome.status, 0);
    assert_true(is_one_message(outcome.errors));
    assert_non_null(strstr(outcome.errors, "malloc is left to a sanitizer"));
}

TEST(the_override_object_stands_aside_for_a_sanitizer) {
    assert_stood_aside(RUN("env", NO_PRELOAD, PROGRAM("address_override")));
    assert_stood_aside(RUN("env", NO_PRELOAD, PROGRAM("static_address_override")));
    assert_stood_aside(RUN("env", NO_PRELOAD, PROGRAM("thread_override")));
    const struct outcome outcome = RUN("env", NO_PRELOAD, PROGRAM("address_override"), "overflow");
    assert_non_null(strstr(outcome.errors, "AddressSanitizer: heap-buffer-overflow"));
}

TEST(so_does_the_preload) {
    assert_int_equal(RUN(PROGRAM("address")).status, 0);
    const struct outcome outcome = RUN(PROGRAM("address"), "overflow");
    assert_non_null(strstr(outcome.errors, "AddressSanitizer: heap-buffer-overflow"));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(pass_to_libc),
                                   SCENE(pass_through_a_wrapper),
                                   SCENE(pass_to_own_heap),
                                   SCENE(pass_to_jemalloc),
                                   SCENE(cycle_blocks_of_the_next),
                                   SCENE(free_wild_pointers),
                                   SCENE(free_wild_pointers_after_foreign_blocks),
                                   SCENE(work_without_shale),
                                   SCENE(work_under_a_tracer),
                                   SCENE(open_linked_plugin_first),
                                   SCENE(open_linked_plugin_last),
                                   SCENE(open_linked_plugin_deeply)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_foreign_block_goes_to_the_allocator_behind),
        cmocka_unit_test(passing_a_block_on_takes_no_system_call),
        cmocka_unit_test(a_wild_pointer_is_not_passed_on),
        cmocka_unit_test(shale_disable_hands_every_call_back),
        cmocka_unit_test(a_tracer_in_front_sees_every_call_and_reaches_shale),
        cmocka_unit_test(a_program_with_its_own_malloc_keeps_one_heap),
        cmocka_unit_test(a_plugin_that_links_shale_uses_the_heap_of_its_host),
        cmocka_unit_test(the_override_object_stands_aside_for_a_sanitizer),
        cmocka_unit_test(so_does_the_preload),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
