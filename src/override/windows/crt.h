/* What the overrides of the static CRT and of the CRT in a DLL share. */
#ifndef SHALE_OVERRIDE_WINDOWS_CRT_H
#define SHALE_OVERRIDE_WINDOWS_CRT_H

#include "api/allocate.h"
#include "core/slab.h"
#include "os/os.h"
#include "os/windows/api.h"
#include "override/windows/size.h"

/* _HEAP_MAXREQ. The CRT refuses more without asking the new-handler. */
#define CRT_LARGEST_REQUEST (SIZE_MAX - 31)

/* The CRT's own. */
int _query_new_mode(void);
int _callnewh(size_t size);
void _invalid_parameter_noinfo(void);

/* As heap_owns, and quick for a small block. */
static inline bool crt_owns(const void *block) {
    return class_of_address(block) != 0 || heap_owns(block);
}

/* The common allocation, with its size recorded. NULL if crt_try_allocate is needed. */
ALWAYS_INLINE void *crt_pop(size_t size) {
    const size_t held = size_with_trailer(size);
    void *const block = cache_pop(fast_cache_get(), held);
    return LIKELY(block != NULL) ? with_trailer(block, class_size(class_of_size(held)), size)
                                 : NULL;
}

/* ---- crt.c. */

/* Puts Shale in charge of the CRT's heap, unless it is disabled or that fails. */
INTERNAL bool crt_start(void);

void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void *_expand(void *block, size_t size);
void free(void *block);

/* One attempt each on Shale's heap, with the exact size recorded. Resizing in place fails, even
 * to shrink a block, if it would leave no room for that. */
INTERNAL void *crt_try_allocate(size_t size, bool zeroed);
INTERNAL void *crt_try_reallocate(void *block, size_t size);
INTERNAL bool crt_try_resize_in_place(void *block, size_t size);
INTERNAL void crt_release(void *block);

/* Returns `valid`. If it is false, sets EINVAL and calls the invalid-parameter handler first. */
INTERNAL bool crt_parameter_is_valid(bool valid);

/* After a failed attempt: whether the new-handler asks for another. If not, errno is ENOMEM. */
INTERNAL bool crt_should_retry(size_t size);

/* ---- dll_crt.c or static_crt.c. */

/* Makes it safe for Shale's blocks to reach the CRT, or returns false. */
INTERNAL bool crt_take_over(void);

/* The functions of the CRT's own heap, with their new-handler and errno. */
INTERNAL void *crt_system_allocate(size_t size, bool zeroed);
INTERNAL void *crt_system_reallocate(void *block, size_t size);
INTERNAL void crt_system_free(void *block);

#endif
