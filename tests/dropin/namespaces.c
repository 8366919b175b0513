/* A plug-in in a namespace of its own has a second libc, which numbers its thread keys from 0 again
 * and keeps their values in the same place as the first. */
#include "dropin.h"

static void *plugin;
static size_t key_count;
static void (*set_keys)(size_t count, void *value);
static bool (*keys_hold)(size_t count, const void *value);

static void open_with_keys(size_t count) {
    plugin = dlmopen(LM_ID_NEWLM, LIBRARY("keyed_plugin"), RTLD_NOW);
    REQUIRE(plugin != NULL);
    key_count = count;
    set_keys = find(plugin, "set_keys");
    keys_hold = find(plugin, "keys_hold");
    ((void (*)(size_t))find(plugin, "create_keys"))(count);
}

static void use_keys_then_malloc(void *value) {
    REQUIRE(keys_hold(key_count, NULL));
    set_keys(key_count, value);
    churn(1, 1000, 4 * KIB);
    REQUIRE(keys_hold(key_count, value));
}

static void use_malloc_then_keys(void *value) {
    churn(1, 1000, 4 * KIB);
    use_keys_then_malloc(value);
}

static void use_keys_on_three_threads(size_t count) {
    static char value;
    prove_allocator();
    open_with_keys(count);
    use_malloc_then_keys(&value);
    thread_run(use_malloc_then_keys, &value);
    thread_run(use_keys_then_malloc, &value);
}

static void use_the_first_keys(void) {
    use_keys_on_three_threads(32);
}

TEST(the_keys_of_a_plugin_are_its_own) {
    assert_success(run_scene((struct launch){.scene = "use_the_first_keys"}));
}

/* The plug-in's libc allocates the room for these, and the host's frees it when the thread ends. */
static void use_later_keys(void) {
    use_keys_on_three_threads(hardened() ? 32 : 40);
}

TEST(so_are_those_beyond_the_first_block) {
    assert_success(run_scene((struct launch){.scene = "use_later_keys"}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(use_the_first_keys), SCENE(use_later_keys)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_keys_of_a_plugin_are_its_own),
        cmocka_unit_test(so_are_those_beyond_the_first_block),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
