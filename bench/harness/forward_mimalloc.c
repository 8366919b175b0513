/* conda-forge's mimalloc exports only its mi_ names, so preloading it replaces nothing. This gives
 * it the standard ones, at the price of one jump per call. */
#include <stddef.h>

#define FORWARD(type, name, target, parameters, arguments)                                         \
    type target parameters;                                                                        \
    type name parameters;                                                                          \
    type name parameters {                                                                         \
        return target arguments;                                                                   \
    }

#define FORWARD_FREE(name, parameters)                                                             \
    void name parameters;                                                                          \
    void name parameters {                                                                         \
        mi_free(block);                                                                            \
    }

#define UNUSED __attribute__((unused))

void mi_free(void *block);

FORWARD(void *, malloc, mi_malloc, (size_t size), (size))
FORWARD(void *, calloc, mi_calloc, (size_t count, size_t size), (count, size))
FORWARD(void *, realloc, mi_realloc, (void *block, size_t size), (block, size))
FORWARD(void *, reallocarray, mi_reallocarray, (void *block, size_t count, size_t size),
        (block, count, size))
FORWARD(void *, aligned_alloc, mi_aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FORWARD(void *, memalign, mi_memalign, (size_t alignment, size_t size), (alignment, size))
FORWARD(int, posix_memalign, mi_posix_memalign, (void **block, size_t alignment, size_t size),
        (block, alignment, size))
FORWARD(void *, valloc, mi_valloc, (size_t size), (size))
FORWARD(void *, pvalloc, mi_pvalloc, (size_t size), (size))
FORWARD(size_t, malloc_usable_size, mi_usable_size, (void *block), (block))
FORWARD_FREE(free, (void *block))

/* C++'s new and delete: single and array, then aligned. The runtime routes the rest to these. */
FORWARD(void *, _Znwm, mi_new, (size_t size), (size))
FORWARD(void *, _Znam, mi_new, (size_t size), (size))
FORWARD_FREE(_ZdlPv, (void *block))
FORWARD_FREE(_ZdaPv, (void *block))
FORWARD_FREE(_ZdlPvm, (void *block, UNUSED size_t size))
FORWARD_FREE(_ZdaPvm, (void *block, UNUSED size_t size))
FORWARD(void *, _ZnwmSt11align_val_t, mi_new_aligned, (size_t size, size_t alignment),
        (size, alignment))
FORWARD_FREE(_ZdlPvSt11align_val_t, (void *block, UNUSED size_t alignment))
FORWARD_FREE(_ZdlPvmSt11align_val_t, (void *block, UNUSED size_t size, UNUSED size_t alignment))
