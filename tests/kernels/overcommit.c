/* Under strict overcommit the kernel refuses memory that is never touched, to every process alike.
 */
#include "blocks.h"
#include "guest.h"

#include <errno.h>

#define COMMIT_LIMIT "/proc/sys/vm/overcommit_kbytes"
#define ROOM (128 * MIB)

static void exhaust_and_recover(const void *block_size) {
    static void *blocks[ROOM / 4000];
    const size_t size = *(const size_t *)block_size;
    size_t count = 0;
    while ((blocks[count] = malloc(size)) != NULL)
        REQUIRE(++count < COUNT_OF(blocks));
    REQUIRE(errno == ENOMEM && count * size >= ROOM / 4 * 3);
    while (count > 0)
        free(blocks[--count]);
    stamped_free(stamped_new(ROOM / 4 * 3));
}

TEST(the_commit_limit_is_nearly_reached_and_then_recovered_from) {
    if (number_after("/proc/sys/vm/overcommit_memory", "") != 2)
        skip_because("this guest overcommits");
    const size_t before = number_after(COMMIT_LIMIT, "");
    const size_t sizes[] = {4000, 200 * KIB, 5 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        write_number(COMMIT_LIMIT, number_after("/proc/meminfo", "\nCommitted_AS:") + ROOM / KIB);
        const struct outcome outcome = run_forked(exhaust_and_recover, &sizes[i]);
        write_number(COMMIT_LIMIT, before);
        assert_success(outcome);
    }
}

int main(int argc, char **argv) {
    require_guest();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_commit_limit_is_nearly_reached_and_then_recovered_from),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
