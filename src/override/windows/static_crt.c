/* The static CRT (/MT). With every name of a member of libucrt.lib defined, the linker leaves that
 * member out; with only some, it reports duplicates. The CRT itself calls the _base names. */
#include "override/windows/crt.h"

#include "api/allocate.h"

bool crt_take_over(void) {
    return true;
}

/* The CRT's heap is the process heap. _get_heap_handle knows that only once the CRT has started. */
void *crt_system_allocate(size_t size, bool zeroed) {
    const windows_dword flags = zeroed ? WINDOWS_HEAP_ZERO_MEMORY : 0;
    void *block = NULL;
    do {
        if (size <= CRT_LARGEST_REQUEST)
            block = HeapAlloc(GetProcessHeap(), flags, size != 0 ? size : 1);
    } while (block == NULL && crt_should_retry(size));
    return block;
}

void *crt_system_reallocate(void *block, size_t size) {
    void *resized = NULL;
    do {
        if (size <= CRT_LARGEST_REQUEST)
            resized = HeapReAlloc(GetProcessHeap(), 0, block, size);
    } while (resized == NULL && crt_should_retry(size));
    return resized;
}

void crt_system_free(void *block) {
    (void)HeapFree(GetProcessHeap(), 0, block);
}

size_t _msize(void *block) {
    if (!crt_parameter_is_valid(block != NULL))
        return SIZE_MAX;
    return heap_owns(block) ? msize_of(block) : HeapSize(GetProcessHeap(), 0, block);
}

void *_recalloc(void *block, size_t count, size_t size) {
    if (block == NULL)
        return calloc(count, size);
    const size_t total = saturating_product(count, size);
    const size_t old_size = _msize(block);
    char *const resized = realloc(block, total);
    if (resized != NULL && old_size < total)
        memset(resized + old_size, 0, total - old_size);
    return resized;
}

void *_malloc_base(size_t size) {
    return malloc(size);
}

void *_calloc_base(size_t count, size_t size) {
    return calloc(count, size);
}

void *_realloc_base(void *block, size_t size) {
    return realloc(block, size);
}

void _free_base(void *block) {
    free(block);
}

size_t _msize_base(void *block) {
    return _msize(block);
}

void *_expand_base(void *block, size_t size) {
    return _expand(block, size);
}

void *_recalloc_base(void *block, size_t count, size_t size) {
    return _recalloc(block, count, size);
}
