/* What `shale run` says before it starts a program whose heap will not be Shale's alone. */
#include "dropin.h"

#define SHALE_RUN(...) RUN("env", "-u", "LD_PRELOAD", SHALE_COMMAND, "run", "--", __VA_ARGS__)

static void assert_warned(struct outcome outcome, const char *text) {
    assert_int_equal(outcome.status, 0);
    assert_true(strncmp(outcome.errors, "shale: warning: ", 16) == 0);
    assert_non_null(strstr(outcome.errors, text));
}

static void write_program(const char *path, const void *bytes, size_t size) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    REQUIRE(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
}

static void write_script(const char *path, const char *text) {
    write_program(path, text, strlen(text));
}

TEST(a_program_with_its_own_malloc) {
    assert_warned(SHALE_RUN(PROGRAM("own_malloc_user")), "own_malloc_user defines its own malloc");
}

TEST(one_that_a_script_finds_through_env) {
    write_script(FOLDER "/script", "#!/usr/bin/env -S A=1 dropin_own_malloc_user\n");
    assert_int_equal(setenv("PATH", FOLDER ":/usr/bin:/bin", 1), 0);
    assert_warned(SHALE_RUN("script"), "the interpreter " PROGRAM("own_malloc_user") " defines");
}

TEST(one_that_rustup_stands_in_for) {
    write_script(FOLDER "/which", "echo " PROGRAM("own_malloc_user") "\n");
    const char *names[] = {FOLDER "/rustup", FOLDER "/rustc"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unlink(names[i]);
        assert_int_equal(symlink("/bin/sh", names[i]), 0);
    }
    assert_int_equal(chdir(FOLDER), 0); /* Where `rustup which` finds that script. */
    assert_warned(SHALE_RUN("./rustc", "-c", "true"), "own_malloc_user defines its own malloc");
}

TEST(a_program_that_loads_another_allocator) {
    assert_warned(SHALE_RUN(PROGRAM("on_jemalloc")), "loads libjemalloc.so.2, which has its own");
    assert_warned(SHALE_RUN(PROGRAM("above_jemalloc")), "loads libjemalloc.so.2");
}

TEST(a_program_with_a_sanitizer) {
    assert_warned(SHALE_RUN(PROGRAM("address")), "sanitizer");
}

TEST(none_for_an_ordinary_program_or_one_with_shale_in_it) {
    assert_success(SHALE_RUN("true"));
    assert_success(SHALE_RUN(PROGRAM("on_override")));
    assert_success(SHALE_RUN(PROGRAM("on_shared")));
}

/* The kernel and the loader do not read the table of sections, so such a program still runs. */
TEST(a_damaged_table_of_sections_is_harmless) {
    static unsigned char bytes[MIB];
    const int file = open(PROGRAM("on_shared"), O_RDONLY);
    const size_t size = (size_t)read(file, bytes, sizeof bytes);
    assert_in_range(size, 4 * KIB, sizeof bytes - 1);
    for (uint64_t seed = 1, round = 0; round < 20; round++) {
        for (int i = 0; i < 30; i++)
            bytes[size - 1 - next_random(&seed) % 1900] = (unsigned char)next_random(&seed);
        write_program(FOLDER "/damaged", bytes, round < 15 ? size : size - round);
        assert_int_equal(SHALE_RUN(FOLDER "/damaged").status, 0);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_with_its_own_malloc),
        cmocka_unit_test(one_that_a_script_finds_through_env),
        cmocka_unit_test(one_that_rustup_stands_in_for),
        cmocka_unit_test(a_program_that_loads_another_allocator),
        cmocka_unit_test(a_program_with_a_sanitizer),
        cmocka_unit_test(none_for_an_ordinary_program_or_one_with_shale_in_it),
        cmocka_unit_test(a_damaged_table_of_sections_is_harmless),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
