/* A preloaded library that wraps every function of libc's that libshale.so imports. IMPORTS, made
 * from the built library, lists them. Each wrapper allocates, with no guard against re-entry. */
#include <dlfcn.h>
#include <stddef.h>

void *malloc(size_t size);
void free(void *block);

_Thread_local const char *last_wrapped __attribute__((tls_model("initial-exec")));

/* Each is folded by the compiler, since strcmp may be wrapped too. */
#define is_a_memory_hook(name)                                                                     \
    (!__builtin_strcmp(name, "munmap") || !__builtin_strcmp(name, "mremap") ||                     \
     !__builtin_strcmp(name, "madvise"))

/* All take words and give one, and none takes more than syscall. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g
#define WRAP(name)                                                                                 \
    long wrap_##name(PARAMETERS) __asm__(#name);                                                   \
    long wrap_##name(PARAMETERS) {                                                                 \
        free(malloc(100));                                                                         \
        free(malloc(300000));                                                                      \
        last_wrapped = is_a_memory_hook(#name) ? last_wrapped : #name;                             \
        return ((__typeof__(wrap_##name) *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g);          \
    }

#ifdef IMPORTS
#include IMPORTS
#endif
