/* A preloaded library like a tracer's: its wrappers allocate, with no guard against re-entry, and
 * it allocates in its constructor and destructor. */
#include "blocks.h"

#include <dlfcn.h>
#include <stdatomic.h>

atomic_int wrapped_calls;

static void *note_call(const char *name) {
    atomic_fetch_add(&wrapped_calls, 1);
    stamped_free(stamped_new(100));
    stamped_free(stamped_new(300 * KIB));
    return dlsym(RTLD_NEXT, name);
}

#define WRAP(result, name, parameters, ...)                                                        \
    result name parameters {                                                                       \
        return ((__typeof__(name) *)note_call(#name))(__VA_ARGS__);                                \
    }

WRAP(void *, mmap, (void *address, size_t size, int access, int flags, int file, long offset),
     address, size, access, flags, file, offset)
WRAP(void *, mmap64, (void *address, size_t size, int access, int flags, int file, long offset),
     address, size, access, flags, file, offset)
WRAP(int, munmap, (void *address, size_t size), address, size)
WRAP(int, mprotect, (void *address, size_t size, int access), address, size, access)
WRAP(int, madvise, (void *address, size_t size, int advice), address, size, advice)
WRAP(int, open, (const char *path, int flags, unsigned mode), path, flags, mode)
WRAP(long, read, (int file, void *buffer, size_t size), file, buffer, size)
WRAP(char *, getenv, (const char *name), name)
WRAP(char *, secure_getenv, (const char *name), name)

static void *lifelong;

__attribute__((constructor)) static void begin(void) {
    lifelong = stamped_new(1000);
}

__attribute__((destructor)) static void end(void) {
    churn(1, 500, MIB);
    stamped_free(lifelong);
}
