/* The functions of shale.h that allocate, free and configure. */
#include "shale.h"

#include "api/allocate.h"
#include "api/background.h"
#include "api/exact_size.h"
#include "api/front_end.h"
#include "api/limit_notice.h"
#include "api/settings.h"
#include "core/block.h"
#include "core/housekeeping.h"

static void *fail_with(enum os_error error) {
    os_set_errno(error);
    return NULL;
}

/* Ends a reallocation that began with msize_forget. */
static void *settle_reallocation(void *block, uint32_t record, void *result, size_t size) {
    if (result != NULL)
        msize_settle(result, size);
    else if (size != 0)
        msize_restore(block, record);
    return result;
}

/* A growing block is allocated too large and cut down, which leaves free room after it. So growth
 * in small steps is mostly in place. */
static void *allocate_with_room(size_t alignment, size_t size, size_t old_size) {
    const size_t roomy = block_size_with_room(old_size);
    if (old_size > SMALL_MAX && size > old_size && size < roomy) {
        void *const block = heap_try_allocate(roomy, alignment, 0);
        if (block != NULL && heap_resize_in_place(block, size))
            return block;
        heap_free_slowly(block);
    }
    return heap_allocate_aligned(alignment, size);
}

static void *reallocate_aligned(void *block, size_t alignment, size_t size) {
    if (block == NULL)
        return heap_allocate_aligned(alignment, size);
    /* heap_reallocate leaves a block where it is or moves it, and a large one starts on a line. */
    const bool is_aligned = (uintptr_t)block % alignment == 0;
    if (size == 0 || alignment <= MIN_ALIGNMENT ||
        (is_aligned && size > SMALL_MAX && alignment <= CACHE_LINE))
        return heap_reallocate(block, size);

    const size_t old_size = heap_usable_size(block);
    const bool would_save_half = larger(size, alignment) <= old_size / 2 && size <= SMALL_MAX;
    if (is_aligned && !would_save_half && heap_resize_in_place(block, size))
        return block;
    void *const target = allocate_with_room(alignment, size, old_size);
    if (target == NULL)
        return is_aligned && heap_resize_in_place(block, size) ? block : NULL;
    memcpy(target, block, smaller(old_size, size));
    heap_free(block);
    return target;
}

const char *shale_version(void) {
    return SHALE_VERSION;
}

void *shale_malloc(size_t size) {
    return msize_settle(heap_allocate(size), size);
}

void *shale_calloc(size_t count, size_t size) {
    return heap_allocate_zeroed(count, size);
}

void *shale_realloc(void *block, size_t size) {
    const uint32_t record = msize_forget(block);
    return settle_reallocation(block, record, heap_reallocate(block, size), size);
}

void *shale_reallocarray(void *block, size_t count, size_t size) {
    return shale_realloc(block, saturating_product(count, size));
}

bool shale_resize(void *block, size_t size) {
    if (block == NULL) {
        os_set_errno(OS_EINVAL);
        return false;
    }
    const uint32_t record = msize_forget(block);
    if (heap_resize_in_place(block, size)) {
        msize_settle(block, size);
        return true;
    }
    msize_restore(block, record);
    os_set_errno(OS_ENOMEM);
    return false;
}

void shale_free(void *block) {
    (void)msize_forget(block);
    heap_free(block);
}

void *shale_aligned_alloc(size_t alignment, size_t size) {
    return is_power_of_two(alignment) ? msize_settle(heap_allocate_aligned(alignment, size), size)
                                      : fail_with(OS_EINVAL);
}

void *shale_aligned_calloc(size_t alignment, size_t count, size_t size) {
    if (!is_power_of_two(alignment))
        return fail_with(OS_EINVAL);
    if (alignment <= MIN_ALIGNMENT)
        return heap_allocate_zeroed(count, size);
    return heap_allocate_any(saturating_product(count, size), alignment, ALLOCATE_ZEROED);
}

void *shale_aligned_realloc(void *block, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment))
        return fail_with(OS_EINVAL);
    const uint32_t record = msize_forget(block);
    return settle_reallocation(block, record, reallocate_aligned(block, alignment, size), size);
}

int shale_posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return OS_EINVAL;
    void *const block = heap_allocate_aligned(alignment, size);
    if (block == NULL)
        return OS_ENOMEM;
    *result = msize_settle(block, size);
    return 0;
}

void shale_free_sized(void *block, size_t size) {
    (void)msize_forget(block);
    heap_free_sized(block, size);
}

void shale_free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    (void)msize_forget(block);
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
    enum option_id changed;
    const int error = settings_change(name, value, &changed);
    if (error != 0)
        return error;
    if (changed == OPTION_RETAIN || changed == OPTION_BACKGROUND_PURGE)
        housekeeping_finish();
    return changed != OPTION_BACKGROUND_PURGE || background_follow_setting() ? 0 : OS_EAGAIN;
}
