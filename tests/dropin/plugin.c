/* A plug-in that calls the malloc family however its symbols happen to bind. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

/* NULL after the last way. */
void *plugin_allocate(int way, size_t size) {
    void *block = NULL;
    switch (way) {
    case 0:
        return malloc(size);
    case 1:
        return calloc(1, size);
    case 2:
        return realloc(malloc(1), size);
    case 3:
        return reallocarray(NULL, 1, size);
    case 4:
        return memalign(64, size);
    case 5:
        return aligned_alloc(16, size);
    case 6:
        return valloc(size);
    case 7:
        return pvalloc(size);
    case 8:
        return posix_memalign(&block, 64, size) == 0 ? block : NULL;
    default:
        return NULL;
    }
}

/* Grows the block, frees it, and returns the size that it came with. */
size_t plugin_consume(void *block) {
    const size_t size = malloc_usable_size(block);
    free(realloc(block, 2 * size));
    return size;
}

/* The result is stored, since after a tail call the loader would see another caller. */
void plugin_find_next(const char *name, void **found) {
    *found = dlsym(RTLD_NEXT, name);
}

/* The loader allocates this for each thread that asks, and frees it after the thread has ended. */
char *plugin_thread_local(size_t *size) {
    static _Thread_local char bytes[24 << 20];
    *size = sizeof bytes;
    return bytes;
}
