/* malloc, calloc, realloc and free, as the Universal CRT defines them. A block that is not Shale's
 * was made before the override began, or with it off, and goes to the system heap. */
#include "override/windows/crt.h"

#include "api/allocate.h"
#include "base/options.h"
#include "modes/mode.h"

/* Whether new blocks are Shale's. Set at most once, before the code that reads it can run. */
static bool crt_overridden;

/* Whether this module's realloc may leave a small block's slack as it is: see size.h. Never under a
 * mode. Set likewise. */
static bool crt_slack_is_unseen;

bool crt_start(void *module) {
    heap_start();
    if (option(OPTION_DISABLE))
        return false;
    crt_overridden = crt_take_over();
    if (crt_overridden) {
        crt_slack_is_unseen = !any_mode_is_on() && !crt_may_call_recalloc(module);
    } else {
        counter_set(&option_values[OPTION_DISABLE], 1);
        static const char line[] = "shale: cannot redirect the CRT's heap, so it stays in use\n";
        os_write_error(line, sizeof line - 1);
    }
    return crt_overridden;
}

#ifndef SHALE_DLL
static void crt_event(void *module, windows_dword reason, void *reserved) {
    (void)reserved;
    if (reason == WINDOWS_PROCESS_ATTACH)
        (void)crt_start(module);
}

/* Early, so that it precedes the constructors of C++ thread-locals (.CRT$XLC). */
WINDOWS_TLS_CALLBACK(shale_override_callback, ".CRT$XLB", crt_event);
#endif

/* Windows charges for a whole slab however little of it is used, and a few hundred blocks would
 * open one of every class. So the first small blocks get a power of two, until they come to this
 * much, of which at most half is wasted. A mode sees the size that was asked for. */
#define CRT_COARSE_BYTES (256 * KIB)

static size_t crt_size_to_take(size_t size) {
    static counter taken;
    if (LIKELY(counter_get(&taken) >= CRT_COARSE_BYTES) || size <= MIN_ALIGNMENT ||
        size > SMALL_MAX || any_mode_is_on())
        return size;
    const size_t coarse = (size_t)2 << highest_bit(size - 1);
    counter_add(&taken, coarse);
    return coarse;
}

/* No attempt is inlined into a loop: a new-handler may come back on another thread, as a fibre. */
static NOINLINE void *crt_try_malloc(size_t size) {
    const size_t taken = crt_size_to_take(size);
    void *const block = taken == size ? heap_allocate_slowly(size) : heap_allocate(taken);
    if (size > SMALL_MAX && block != NULL)
        (void)msize_record(block, size);
    return block;
}

NOINLINE void *crt_try_allocate(size_t size, bool zeroed) {
    const size_t taken = crt_size_to_take(size);
    void *const block = zeroed ? heap_allocate_zeroed(1, taken) : heap_allocate(taken);
    if (block != NULL && (!zeroed || size > SMALL_MAX))
        msize_settle(block, size);
    return block;
}

/* The commonest realloc is of a small block that still fits well. Class 0 has no size. */
ALWAYS_INLINE bool crt_fits_well(size_t size, size_t size_class) {
    return size <= class_size(size_class) && size > class_size(size_class) / 2;
}

NOINLINE void *crt_try_reallocate(void *block, size_t size) {
    const size_t size_class = class_of_address(block);
    if (crt_fits_well(size, size_class) && !any_mode_is_on()) {
        memset((char *)block + size, 0, class_size(size_class) - size);
        return block;
    }
    const uint32_t record = msize_forget(block);
    void *const resized = heap_reallocate(block, size);
    if (resized != NULL)
        msize_settle(resized, size);
    else
        msize_restore(block, record);
    return resized;
}

bool crt_try_resize_in_place(void *block, size_t size) {
    const uint32_t record = msize_forget(block);
    const bool resized = heap_resize_in_place(block, size);
    if (resized)
        msize_settle(block, size);
    else
        msize_restore(block, record);
    return resized;
}

void crt_release(void *block) {
    (void)msize_forget(block);
    heap_free_slowly(block);
}

bool crt_should_retry(size_t size) {
    if (size <= CRT_LARGEST_REQUEST && _query_new_mode() != 0 && _callnewh(size) != 0)
        return true;
    os_set_errno(OS_ENOMEM);
    return false;
}

static NOINLINE void *crt_malloc_slowly(size_t size) {
    if (!crt_overridden)
        return crt_system_allocate(size, false);
    void *block;
    do {
        block = crt_try_malloc(size);
    } while (block == NULL && crt_should_retry(size));
    return block;
}

void *malloc(size_t size) {
    void *const block = cache_pop(fast_cache_get(), size);
    return LIKELY(block != NULL) ? block : crt_malloc_slowly(size);
}

static NOINLINE void crt_free_slowly(void *block) {
    if (crt_owns(block))
        crt_release(block);
    else if (block != NULL)
        crt_system_free(block);
}

void free(void *block) {
    if (UNLIKELY(!cache_push(fast_cache_get(), block)))
        crt_free_slowly(block);
}

void *calloc(size_t count, size_t size) {
    const size_t total = saturating_product(count, size);
    if (!crt_overridden)
        return crt_system_allocate(total, true);
    void *block;
    do {
        block = crt_try_allocate(total, true);
    } while (block == NULL && crt_should_retry(total));
    return block;
}

static NOINLINE void *crt_realloc_slowly(void *block, size_t size) {
    if (block == NULL)
        return malloc(size);
    if (size == 0) {
        free(block);
        return NULL;
    }
    if (!crt_owns(block))
        return crt_system_reallocate(block, size);
    void *resized;
    do {
        resized = crt_try_reallocate(block, size);
    } while (resized == NULL && crt_should_retry(size));
    return resized;
}

static NOINLINE void *crt_move_small_block(void *block, size_t size) {
    void *const moved = heap_reallocate(block, size);
    return LIKELY(moved != NULL) ? moved : crt_realloc_slowly(block, size);
}

void *realloc(void *block, size_t size) {
    const size_t size_class = class_of_address(block);
    if (UNLIKELY(!crt_slack_is_unseen))
        return crt_realloc_slowly(block, size);
    if (LIKELY(crt_fits_well(size, size_class)))
        return block;
    return size_class != 0 && size - 1 < SMALL_MAX ? crt_move_small_block(block, size)
                                                   : crt_realloc_slowly(block, size);
}
