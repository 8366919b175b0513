#include "modes/poison.h"

#include "os/guard.h"
#include "os/report.h"

/* Separate lanes let the compiler use vectors. If each line equals the next, the first tells all.
 */
NOINLINE uint64_t poison_changes_in_lines(const char *start, size_t size, uint64_t poison) {
    uint64_t lanes[8] = {0};
    if (OS_HAS_FAST_MEMCMP && size > 4 * sizeof lanes) {
        if (OS_MEMCMP(start, start + sizeof lanes, size - sizeof lanes) != 0)
            return 1;
        size = sizeof lanes;
    }
    for (size_t offset = 0; offset < size; offset += sizeof lanes) {
        for (size_t lane = 0; lane < 8; lane++)
            lanes[lane] |= load_word(start + offset + lane * sizeof poison) ^ poison;
    }
    return lanes[0] | lanes[1] | lanes[2] | lanes[3] | lanes[4] | lanes[5] | lanes[6] | lanes[7];
}

NOINLINE void poison_report(const char *block, size_t start, size_t end, size_t size) {
    const uint8_t poison = (uint8_t)counter_get(&seal_secrets.poison);
    size_t offset = start;
    while (offset < end && (uint8_t)block[offset] == poison)
        offset++;
    struct message bug = {0};
    message_add(&bug, "write after free at offset ");
    message_add_number(&bug, offset, 10);
    report_misuse(bug.text, block, size);
}
