/* How settings are spelled, refused and changed, and what SHALE_LIMIT does. */
#include "heap.h"

#include <errno.h>

/* In MiB, to the nearest 2; and at most 2048. */
static size_t largest_block(void) {
    size_t size = 0;
    for (size_t step = 2 * GIB; step >= 2 * MIB; step /= 2) {
        void *block = malloc(size + step);
        size += block != NULL ? step : 0;
        free(block);
        if (size == 2 * GIB)
            return 2048;
    }
    return size / MIB;
}

static void print_largest_block(void) {
    prove_allocator();
    printf("%zu", largest_block());
}

static void print_thread_count(void) {
    prove_allocator();
    earn_credit(24 * MIB); /* Which gives the purger something to do. */
    printf("%zu", thread_count());
}

static size_t measure_at_limit(const char *scene, const char *setting) {
    return assert_success_at_limit(
        run_scene((struct launch){.scene = scene, .environment = {setting}}));
}

static const char *entry(const char *name, const char *value) {
    static char text[8192];
    snprintf(text, sizeof text, "%s=%s", name, value);
    return text;
}

static void assert_runs_in_silence(const char *name, const char *value) {
    printf("%s=%s\n", name, value);
    const struct outcome outcome = run_scene(
        (struct launch){.scene = "print_largest_block", .environment = {entry(name, value)}});
    assert_string_equal(outcome.output, "2048");
    assert_string_equal(outcome.errors, "");
}

TEST(sizes_are_read_as_people_type_them) {
    const char *const half[] = {"512M",     "512m",    "512mb",  "512MB",     "512MiB",
                                "512 MiB",  "512Mi",   " 512M ", "512M\r",    "0.5G",
                                ".5g",      "524288k", "0512M",  "536870912", "536870912B",
                                "512.0 mb", "\"512M\""};
    for (size_t i = 0; i < COUNT_OF(half); i++) {
        printf("%s\n", half[i]);
        assert_in_range(measure_at_limit("print_largest_block", entry("SHALE_LIMIT", half[i])), 500,
                        512);
    }
    assert_in_range(measure_at_limit("print_largest_block", "SHALE_LIMIT=1.5 GiB"), 1524, 1536);
    assert_int_equal(measure("print_largest_block", "SHALE_LIMIT=1T"), 2048);
    const char *const none[] = {"", "max", "MAX\n", "infinity", "unlimited", "0", "0%"};
    for (size_t i = 0; i < COUNT_OF(none); i++)
        assert_runs_in_silence("SHALE_LIMIT", none[i]);
}

TEST(switches_are_read_as_people_type_them) {
    const char *const on[] = {"1", "on", "ON", "true", "TRUE", "True", "yes", " Yes\r"};
    const char *const off[] = {"0", "off", "Off", "false", "FALSE", "no", ""};
    for (size_t i = 0; i < COUNT_OF(on); i++)
        assert_int_equal(measure("print_thread_count", entry("SHALE_BACKGROUND_PURGE", on[i])), 2);
    for (size_t i = 0; i < COUNT_OF(off); i++)
        assert_int_equal(measure("print_thread_count", entry("SHALE_BACKGROUND_PURGE", off[i])), 1);
}

static void assert_warns_and_runs_on(const char *name, const char *value) {
    printf("%s=%.40s\n", name, value);
    const struct outcome outcome = run_scene(
        (struct launch){.scene = "print_largest_block", .environment = {entry(name, value)}});
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.output, "2048");
    assert_true(is_one_message(outcome.errors));
    assert_non_null(strstr(outcome.errors, name));
}

TEST(a_bad_value_gets_one_line_and_the_default) {
    const char *const sizes[] = {"lots",
                                 "-1",
                                 "-512M",
                                 "512Q",
                                 "M",
                                 ".",
                                 "1.2.3G",
                                 "512M 1G",
                                 "1,500M",
                                 "512MM",
                                 "99999999999999999999",
                                 "17179869184G",
                                 "1\n2",
                                 "101%",
                                 "100.5%",
                                 "-5%",
                                 "%",
                                 "50%%",
                                 "5G%"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_warns_and_runs_on("SHALE_LIMIT", sizes[i]);
    char endless[5000] = {0};
    assert_warns_and_runs_on("SHALE_LIMIT", memset(endless, 'x', sizeof endless - 1));
    assert_warns_and_runs_on("SHALE_RETAIN", "plenty");
    assert_warns_and_runs_on("SHALE_HUGE_PAGES", "sometimes");
    assert_warns_and_runs_on("SHALE_BACKGROUND_PURGE", "maybe");
    assert_warns_and_runs_on("SHALE_PROFILE", "1");
    assert_warns_and_runs_on("SHALE_PROFILE", "True");
}

TEST(a_misspelt_name_gets_one_line) {
    const char *const names[] = {"SHALE_LIMT",      "SHALE_LIMITS", "SHALE_LIMI",
                                 "SHALE_HUGEPAGES", "SHALE_",       "SHALE_PROFILE_PATH"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_warns_and_runs_on(names[i], "100M");
    assert_warns_and_runs_on("SHALE_LIMIT_NOTICE", "1");
    assert_int_equal(measure("print_largest_block", "SHALED=1"), 2048);
}

TEST(variables_for_builds_are_passed_over) {
    const char *const names[] = {"SHALE_ROOT",        "SHALE_DIR",     "SHALE_HOME",
                                 "SHALE_INCLUDE_DIR", "SHALE_VERSION", "SHALE_LIBS"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_runs_in_silence(names[i], "/opt/shale");
}

TEST(a_bad_setting_does_not_spoil_a_good_one) {
    const struct outcome outcome = run_scene((struct launch){
        .scene = "print_largest_block", .environment = {"SHALE_RETAIN=?", "SHALE_LIMIT=100M"}});
    const char *const second_line = strstr(outcome.errors, "\nshale: SHALE_LIMIT refused");
    assert_ptr_equal(strstr(outcome.errors, "shale: ignoring SHALE_RETAIN"), outcome.errors);
    assert_ptr_equal(second_line, strchr(outcome.errors, '\n'));
    assert_true(second_line != NULL && is_one_message(second_line + 1));
    assert_in_range(strtoul(outcome.output, NULL, 10), 90, 100);
}

TEST(the_environment_is_read_once) {
    assert_int_equal(setenv("SHALE_LIMIT", "100M", 1), 0);
    assert_int_equal(largest_block(), 2048);
}

static void configure(void) {
    REQUIRE(shale_configure("SHALE_LIMIT", "200 MiB") == 0);
    REQUIRE(largest_block() >= 190 && largest_block() <= 200);
    REQUIRE(shale_configure("SHALE_LIMIT", "lots") == EINVAL);
    REQUIRE(shale_configure("SHALE_LIMIT", NULL) == EINVAL);
    REQUIRE(shale_configure("SHALE_LIMT", "1G") == ENOENT);
    REQUIRE(shale_configure(NULL, "1G") != 0);
    REQUIRE(shale_configure("SHALE_HARDEN", "1") == EPERM);
    REQUIRE(largest_block() >= 190 && largest_block() <= 200);

    void *heap = fill_heap(50 * MIB, 4000);
    REQUIRE(shale_configure("SHALE_LIMIT", "20M") == 0);
    REQUIRE(malloc(8 * MIB) == NULL);
    free_heap(heap);
    free_heap(fill_heap(8 * MIB, 8 * MIB));
}

TEST(shale_configure_overrides_and_reports_errors) {
    measure_at_limit("configure", "SHALE_LIMIT=50M");
}

static void fill_to_the_limit(void) {
    prove_allocator();
    const size_t before = held();
    const size_t sizes[] = {240, 3 * MIB, 4000, 250000, 20 * MIB, 1000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *chain = NULL;
        size_t total = 0;
        errno = 0;
        for (void **block; (block = malloc(sizes[i])) != NULL; total += sizes[i]) {
            REQUIRE(total < 64 * MIB);
            memset(block, 1, sizes[i]);
            *block = chain;
            chain = block;
        }
        REQUIRE(errno == ENOMEM && total >= 54 * MIB);
        REQUIRE(held() <= before + 65 * MIB);
        REQUIRE(calloc(1, 30 * MIB) == NULL && aligned_alloc(MIB, 30 * MIB) == NULL);
        REQUIRE(realloc(opaque_pointer(chain), 60 * MIB) == NULL);
        free_heap(chain);
    }
}

TEST(the_limit_purges_first_and_then_refuses) {
    measure_at_limit("fill_to_the_limit", "SHALE_LIMIT=64M");
    assert_success_at_limit(run_scene((struct launch){
        .scene = "fill_to_the_limit", .environment = {"SHALE_LIMIT=64M", "SHALE_RETAIN=1G"}}));
}

int main(int argc, char **argv) {
    const struct scene scenes[] = {SCENE(print_largest_block), SCENE(print_thread_count),
                                   SCENE(configure), SCENE(fill_to_the_limit)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(switches_are_read_as_people_type_them),
        cmocka_unit_test(a_bad_value_gets_one_line_and_the_default),
        cmocka_unit_test(a_misspelt_name_gets_one_line),
        cmocka_unit_test(variables_for_builds_are_passed_over),
        cmocka_unit_test(a_bad_setting_does_not_spoil_a_good_one),
        cmocka_unit_test(the_environment_is_read_once),
        cmocka_unit_test(shale_configure_overrides_and_reports_errors),
        cmocka_unit_test(the_limit_purges_first_and_then_refuses),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
