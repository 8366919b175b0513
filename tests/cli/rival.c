/* Stands for another allocator: it defines malloc, and leaves the work to glibc. */
#include <stdlib.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    return __libc_malloc(size);
}
