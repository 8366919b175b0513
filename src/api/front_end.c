#include "api/front_end.h"

#include "core/block.h"
#include "core/thread.h"
#include "modes/quarantine.h"
#include "modes/seal.h"
#include "modes/tagging.h"
#include "os/report.h"

/* A checker's shadow memory knows nothing of tags. */
static bool start_tagging(void) {
    static counter complaints;
    const size_t setting = option(OPTION_MTE);
    if (setting == MTE_OFF)
        return false;
    if (!checker_is_present() && tags_enable(setting == MTE_SYNC))
        return true;
    counter_set(&option_values[OPTION_MTE], MTE_OFF);
    if (counter_add(&complaints, 1) == 1) {
        struct message message;
        message_begin(&message);
        message_add(&message, "ignoring SHALE_MTE: memory tagging was asked for and is "
                              "unavailable on this processor or system");
        message_print(&message);
    }
    return false;
}

void modes_start(void) {
    size_t modes = checker_is_present() ? MODE_CHECKER | MODE_HARDEN : 0;
    modes |= option(OPTION_HARDEN) ? MODE_HARDEN : 0;
    modes |= start_tagging() ? MODE_TAGGING : 0;
    if (modes & MODE_HARDEN)
        seal_choose_secrets();
    if (modes != 0)
        atomic_store_explicit(&option_values[OPTION_INSTRUMENTED], modes, memory_order_release);
}

void *modes_allocate(size_t size, size_t alignment, unsigned flags) {
    return mode_is_on(MODE_TAGGING)  ? tagging_allocate(size, alignment, flags)
           : mode_is_on(MODE_HARDEN) ? harden_allocate(size, alignment, flags)
                                     : block_allocate(size, alignment, flags);
}

void modes_free(void *block, size_t claimed) {
    if (mode_is_on(MODE_TAGGING))
        tagging_free(block, claimed);
    else if (mode_is_on(MODE_HARDEN))
        harden_free(block, claimed);
    else
        block_free(block);
}

void *modes_reallocate(void *block, size_t size) {
    return mode_is_on(MODE_TAGGING)  ? tagging_reallocate(block, size)
           : mode_is_on(MODE_HARDEN) ? harden_reallocate(block, size)
                                     : block_reallocate(block, size);
}

bool modes_resize_in_place(void *block, size_t size) {
    return mode_is_on(MODE_TAGGING)  ? tagging_resize_in_place(block, size)
           : mode_is_on(MODE_HARDEN) ? harden_resize_in_place(block, size)
                                     : block_resize_in_place(block, size);
}

size_t modes_size_of(const void *block, const char *call) {
    if (mode_is_on(MODE_TAGGING))
        return tagging_size_of(block);
    return mode_is_on(MODE_HARDEN) ? harden_size_of(block, call) : block_size_of(block, call);
}

size_t modes_good_size(size_t size) {
    if (mode_is_on(MODE_HARDEN))
        return size;
    return mode_is_on(MODE_TAGGING) ? tagging_good_size(size) : block_good_size(size);
}

bool modes_is_in_heap(const void *address) {
    return block_is_in_heap(mode_is_on(MODE_TAGGING) ? without_tag(address) : address);
}

size_t modes_trim(void) {
    if (mode_is_on(MODE_HARDEN))
        quarantine_empty();
    return block_trim();
}
