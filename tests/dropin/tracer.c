/* A preloaded library that counts calls to malloc and reaches the real one as tracers do: some
 * functions by their second names, others through the loader. */
#include <dlfcn.h>
#include <stddef.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void libc_free(void *block) __asm__("__libc_free");

_Atomic size_t traced_calls;

void *malloc(size_t size) {
    traced_calls++;
    return libc_malloc(size);
}

void free(void *block) {
    libc_free(block);
}

void *realloc(void *block, size_t size) {
    return ((__typeof__(realloc) *)dlsym(RTLD_NEXT, "realloc"))(block, size);
}
