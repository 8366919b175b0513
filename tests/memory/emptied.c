/* With no call to malloc_trim, a heap that has emptied gives up its address space, its commit
 * charge and its locks. */
#include "heap.h"

#include <sys/sysinfo.h>

static void fill_untouched_and_free(size_t bytes, size_t size) {
    const size_t count = bytes / size;
    void **blocks = new_table(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++)
        blocks[i] = overcommitted(size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
    munmap((void *)blocks, count * sizeof *blocks);
}

static int resource;

static size_t mapping_fits_after_blocks_of(size_t size) {
    allow_only(resource, 320 * MIB);
    fill_untouched_and_free(256 * MIB, size);
    stay_lightly_busy(1);
    return mmap(NULL, 256 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

TEST(the_program_can_map_what_the_heap_had_under_an_address_limit) {
    resource = RLIMIT_AS;
    ASSERT_EACH_WITHIN(mapping_fits_after_blocks_of, 1, 1, 4000, 200 * KIB, 8 * MIB);
}

TEST(the_program_can_map_what_the_heap_had_under_a_data_limit) {
    resource = RLIMIT_DATA;
    ASSERT_EACH_WITHIN(mapping_fits_after_blocks_of, 1, 1, 4000, 200 * KIB, 8 * MIB);
}

/* By default, the kernel refuses to copy a mapping that is larger than its memory and swap. */
static size_t charged_after_a_sparse_peak_in(size_t size) {
    struct sysinfo machine;
    REQUIRE(sysinfo(&machine) == 0);
    const size_t before = number_after("/proc/self/status", "\nVmData:") * KIB;
    fill_untouched_and_free(3 * (machine.totalram + machine.totalswap) * machine.mem_unit, size);
    stay_lightly_busy(1);
    const pid_t child = fork_plainly();
    if (child == 0)
        _exit(0);
    REQUIRE(wait_for(child) == 0);
    return growth(before, number_after("/proc/self/status", "\nVmData:") * KIB) * 100 /
           (machine.totalram * machine.mem_unit);
}

TEST(a_process_can_fork_after_a_sparse_peak) {
    ASSERT_EACH_WITHIN(charged_after_a_sparse_peak_in, 0, 10, 2 * MIB, 16 * MIB, 64 * MIB);
}

static size_t locked_after_a_peak_in(size_t size) {
    if (geteuid() != 0 || mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        skip_because("locking all memory needs root");
    const size_t before = resident_bytes();
    free_heap(fill_heap(96 * MIB, size));
    stay_lightly_busy(2);
    return growth(before, resident_bytes());
}

TEST(a_process_that_locks_all_its_memory_gets_its_peak_back) {
    ASSERT_EACH_WITHIN(locked_after_a_peak_in, 0, 10 * MIB, 1000, 200 * KIB, 8 * MIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_can_map_what_the_heap_had_under_an_address_limit),
        cmocka_unit_test(the_program_can_map_what_the_heap_had_under_a_data_limit),
        cmocka_unit_test(a_process_can_fork_after_a_sparse_peak),
        cmocka_unit_test(a_process_that_locks_all_its_memory_gets_its_peak_back),
    };
    return RUN_MEMORY_TESTS(tests, argc, argv);
}
