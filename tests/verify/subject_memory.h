/* The memory functions of os/os.h, on the model. Each is a scheduling point on both sides. */
#include "model_os.h"

size_t os_page_size(void) {
    return model.page_size;
}

void *os_reserve(size_t size, size_t alignment) {
    return BETWEEN_POINTS(model_reserve(size, alignment));
}

bool os_commit(void *address, size_t size) {
    return BETWEEN_POINTS(model_commit(address, size));
}

bool os_has_huge_pages(void) {
    return model.page_size == 4096;
}

void os_make_huge(void *address, bool untouched) {
    scheduler_point();
    CHECK("OS contract", (uintptr_t)address % OS_HUGE_PAGE_SIZE == 0 &&
                             model_is_committed(address, OS_HUGE_PAGE_SIZE));
    if (untouched)
        *(volatile char *)address = 0;
}

enum os_purged os_purge(void *address, size_t size) {
    static const enum os_purged outcomes[] = {[PURGE_KEEPS] = OS_PURGE_KEPT,
                                              [PURGE_ZEROES] = OS_PURGE_ZEROED,
                                              [PURGE_DECOMMITS] = OS_PURGE_DECOMMITTED};
    return outcomes[BETWEEN_POINTS(model_purge(address, size))];
}

void os_discard(void *address, size_t size) {
    (void)BETWEEN_POINTS((model_discard(address, size), 0));
}

bool os_unreserve(void *address, size_t size) {
    return BETWEEN_POINTS(model_unreserve(address, size));
}

void *os_map(size_t size, size_t alignment, enum os_map_use use, bool growing) {
    (void)use;
    (void)growing;
    return BETWEEN_POINTS(model_map(size, alignment));
}

void *os_remap(void *address, size_t old_size, size_t new_size, bool may_move) {
    return BETWEEN_POINTS(model_remap(address, old_size, new_size, may_move));
}

void os_unmap(void *address, size_t size) {
    (void)BETWEEN_POINTS((model_unmap(address, size), 0));
}
