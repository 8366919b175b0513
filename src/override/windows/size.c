/* A large block holds at least two units and uses the page-map entry of only the first. The record
 * is in the second: an entry of no kind, marked so as to differ from any that the core leaves. */
#include "override/windows/size.h"

#include "api/allocate.h"
#include "core/large.h"
#include "modes/mode.h"

#define SLACK_MARK ((uint32_t)1 << 29)

/* NULL if the block has no place for a record. */
static const char *slack_place(const void *block) {
    const bool large = class_of_address(block) == 0 && large_size(block) > SMALL_MAX;
    return large ? (const char *)block + UNIT : NULL;
}

size_t msize_of(const void *block) {
    const size_t usable = heap_usable_size(block);
    const char *const place = slack_place(block);
    const uint32_t value = place != NULL ? entry_value(entry_of(place)) : 0;
    return (value & SLACK_MARK) != 0 ? usable - (value - SLACK_MARK) : usable;
}

bool msize_record(void *block, size_t size) {
    const char *const place = slack_place(block);
    if (place == NULL)
        return false;
    const size_t slack = heap_usable_size(block) - size;
    const bool fits = slack < SLACK_MARK;
    set_entry(place, make_entry(ENTRY_NONE, fits ? SLACK_MARK + slack : 0));
    return fits;
}

void msize_settle(void *block, size_t size) {
    const size_t size_class = class_of_address(block);
    if (LIKELY(size_class != 0) && !any_mode_is_on())
        memset((char *)block + size, 0, class_size(size_class) - size);
    else if (!msize_record(block, size))
        memset((char *)block + size, 0, heap_usable_size(block) - size);
}

uint32_t msize_forget(void *block) {
    const char *const place = slack_place(block);
    if (place == NULL)
        return 0;
    const uint32_t record = entry_of(place);
    set_entry(place, make_entry(ENTRY_NONE, 0));
    return record;
}

void msize_restore(void *block, uint32_t record) {
    const char *const place = slack_place(block);
    if (place != NULL)
        set_entry(place, record);
}
