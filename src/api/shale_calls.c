/* The functions of shale.h that allocate, free and configure. */
#include "shale.h"

#include "api/allocate.h"
#include "api/background.h"
#include "api/settings.h"
#include "core/retention.h"

const char *shale_version(void) {
    return SHALE_VERSION;
}

void *shale_malloc(size_t size) {
    return heap_allocate(size);
}

void *shale_calloc(size_t count, size_t size) {
    return heap_allocate_zeroed(count, size);
}

void *shale_realloc(void *block, size_t size) {
    return heap_reallocate(block, size);
}

void *shale_reallocarray(void *block, size_t count, size_t size) {
    return heap_reallocate(block, saturating_product(count, size));
}

void shale_free(void *block) {
    heap_free(block);
}

void *shale_aligned_alloc(size_t alignment, size_t size) {
    if (is_power_of_two(alignment))
        return heap_allocate_aligned(alignment, size);
    os_set_errno(OS_EINVAL);
    return NULL;
}

int shale_posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return OS_EINVAL;
    void *const block = heap_allocate_aligned(alignment, size);
    if (block == NULL)
        return OS_ENOMEM;
    *result = block;
    return 0;
}

void shale_free_sized(void *block, size_t size) {
    heap_free_sized(block, size);
}

void shale_free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    heap_free_sized(block, size);
}

size_t shale_usable_size(const void *block) {
    return heap_usable_size(block);
}

size_t shale_good_size(size_t size) {
    return heap_good_size(size);
}

bool shale_owns(const void *address) {
    return heap_owns(address);
}

size_t shale_trim(void) {
    return heap_trim();
}

int shale_configure(const char *name, const char *value) {
    heap_start();
    enum option changed;
    const int error = settings_change(name, value, &changed);
    if (error != 0)
        return error;
    if (changed == OPTION_RETAIN)
        retention_check();
    return changed != OPTION_BACKGROUND_PURGE || background_follow_setting() ? 0 : OS_EAGAIN;
}
