/* The functions of os/memory.h, on the model. Each is a scheduling point on both sides. A name in
 * brackets is safe from the macros of fault_hooks.h. */
#include "model_os.h"

#define BETWEEN_POINTS_DO(statement) ((void)BETWEEN_POINTS((statement, 0)))

static void call_hook(void) {
    if (model.hook == NULL)
        return;
    const int saved = errno;
    const struct os_thread_words words = os_enter_hook();
    model.hook();
    os_leave_hook(words);
    errno = saved;
}

size_t os_page_size(void) {
    return model.page_size;
}

void *os_reserve(size_t size, bool *committed) {
    *committed = model.reserving_commits;
    return BETWEEN_POINTS(model_reserve(size));
}

bool os_commit(void *address, size_t size) {
    return BETWEEN_POINTS(model_commit(address, size));
}

bool os_has_huge_pages(void) {
    return model.page_size == 4096;
}

bool os_make_huge(void *address, size_t size) {
    return BETWEEN_POINTS(model_make_huge(address, size));
}

void(os_split_huge)(void *address, size_t size) {
    BETWEEN_POINTS_DO(model_split_huge(address, size));
}

void os_forbid_huge(void *address, size_t size) {
    BETWEEN_POINTS_DO(model_check_reserved(address, size));
}

enum os_purged(os_purge)(void *address, size_t size) {
    static const enum os_purged outcomes[] = {[PURGE_KEEPS] = OS_PURGE_KEPT,
                                              [PURGE_ZEROES] = OS_PURGE_ZEROED,
                                              [PURGE_DECOMMITS] = OS_PURGE_DECOMMITTED};
    call_hook();
    return outcomes[BETWEEN_POINTS(model_purge(address, size))];
}

void os_discard(void *address, size_t size) {
    call_hook();
    BETWEEN_POINTS_DO(model_discard(address, size));
}

bool os_can_unreserve(void) {
    return model.can_unreserve;
}

bool(os_unreserve)(void *address, size_t size) {
    call_hook();
    return BETWEEN_POINTS(model_unreserve(address, size));
}

void *os_map(size_t size, size_t alignment, enum os_map_use use, bool growing) {
    (void)use;
    (void)growing;
    return BETWEEN_POINTS(model_map(size, alignment));
}

void os_change_use(void *address, size_t size, enum os_map_use use) {
    (void)use;
    BETWEEN_POINTS_DO(model_check_mapping(address, size));
}

bool os_forget_advice(void *address, size_t size) {
    return BETWEEN_POINTS(model_forget_advice(address, size));
}

void *os_remap(void *address, size_t old_size, size_t new_size, bool may_move) {
    call_hook();
    return BETWEEN_POINTS(model_remap(address, old_size, new_size, may_move));
}

void(os_unmap)(void *address, size_t size) {
    call_hook();
    BETWEEN_POINTS_DO(model_unmap(address, size));
}
