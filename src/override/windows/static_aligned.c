/* The eight _aligned_ functions of the static CRT. Its own would work on Shale's malloc, but they
 * derive a block's size from _msize, which an _expand that shrinks by a few bytes may not change.
 */
#include "override/windows/crt.h"

#include "base/arithmetic.h"

/* Lies just below the pointer that the program gets, rounded down to a word. `start` is where the
 * CRT keeps it. */
struct aligned_header {
    size_t size;
    char *start;
};

static struct aligned_header *aligned_header_of(void *block) {
    return (struct aligned_header *)((char *)block - (uintptr_t)block % sizeof(void *)) - 1;
}

static bool aligned_request_is_valid(size_t size, size_t alignment, size_t offset) {
    const bool power_of_two = alignment != 0 && (alignment & (alignment - 1)) == 0;
    return crt_parameter_is_valid(power_of_two && (offset == 0 || offset < size));
}

/* The size to ask of malloc, whose blocks are already aligned as a header is long. */
static size_t aligned_total(size_t size, size_t alignment, size_t offset) {
    const size_t header = sizeof(struct aligned_header);
    const size_t padding = (alignment > header ? alignment : header) + (0 - offset) % header;
    return size <= SIZE_MAX - padding ? size + padding : SIZE_MAX;
}

static char *aligned_place(char *start, size_t alignment, size_t offset) {
    char *const lowest = start + sizeof(struct aligned_header);
    return lowest + ((0 - ((uintptr_t)lowest + offset)) & (alignment - 1));
}

void *_aligned_offset_malloc(size_t size, size_t alignment, size_t offset) {
    if (!aligned_request_is_valid(size, alignment, offset))
        return NULL;
    char *const start = malloc(aligned_total(size, alignment, offset));
    if (start == NULL)
        return NULL;
    char *const block = aligned_place(start, alignment, offset);
    *aligned_header_of(block) = (struct aligned_header){size, start};
    return block;
}

void _aligned_free(void *block) {
    if (block != NULL)
        free(aligned_header_of(block)->start);
}

size_t _aligned_msize(void *block, size_t alignment, size_t offset) {
    (void)alignment;
    (void)offset;
    return crt_parameter_is_valid(block != NULL) ? aligned_header_of(block)->size : SIZE_MAX;
}

void *_aligned_offset_realloc(void *block, size_t size, size_t alignment, size_t offset) {
    if (block == NULL)
        return _aligned_offset_malloc(size, alignment, offset);
    if (size == 0) {
        _aligned_free(block);
        return NULL;
    }
    if (!aligned_request_is_valid(size, alignment, offset))
        return NULL;
    const struct aligned_header old = *aligned_header_of(block);
    const size_t old_place = (size_t)((char *)block - old.start);
    const size_t kept = old.size < size ? old.size : size;
    const size_t total = aligned_total(size, alignment, offset);
    /* The second is larger only if the caller has lowered the alignment. */
    char *const start = realloc(old.start, total > old_place + kept ? total : old_place + kept);
    if (start == NULL)
        return NULL;
    char *const resized = aligned_place(start, alignment, offset);
    if (resized != start + old_place)
        memmove(resized, start + old_place, kept);
    *aligned_header_of(resized) = (struct aligned_header){size, start};
    return resized;
}

void *_aligned_offset_recalloc(void *block, size_t count, size_t size, size_t alignment,
                               size_t offset) {
    const size_t total = saturating_product(count, size);
    const size_t old_size = block != NULL ? aligned_header_of(block)->size : 0;
    char *const resized = _aligned_offset_realloc(block, total, alignment, offset);
    if (resized != NULL && old_size < total)
        memset(resized + old_size, 0, total - old_size);
    return resized;
}

void *_aligned_malloc(size_t size, size_t alignment) {
    return _aligned_offset_malloc(size, alignment, 0);
}

void *_aligned_realloc(void *block, size_t size, size_t alignment) {
    return _aligned_offset_realloc(block, size, alignment, 0);
}

void *_aligned_recalloc(void *block, size_t count, size_t size, size_t alignment) {
    return _aligned_offset_recalloc(block, count, size, alignment, 0);
}
