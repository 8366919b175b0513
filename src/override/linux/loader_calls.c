/* dlopen, dlmopen and dlsym, by which a program can reach past Shale to libc's allocator.
 *
 * The real ones go by their return address for the caller's search path and scope, so each must be
 * reached by a jump, which C cannot promise. The entry points below ask a C function where to jump,
 * and keep the arguments meanwhile. musl has no RTLD_DEEPBIND. */
#include "override/linux/libc_symbols.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Since 2.34, a static program always has libc's definitions, and has them under second names.
 * Before that, the override object would keep the linker from fetching them. */
#if defined(__GLIBC__) && (defined(SHALE_PRELOAD) || __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)

#define IN_STATIC_LIBC(name) __asm__("___" name) __attribute__((weak, visibility("hidden")))
extern void static_dlopen(void) IN_STATIC_LIBC("dlopen");
extern void static_dlmopen(void) IN_STATIC_LIBC("dlmopen");
extern void static_dlsym(void) IN_STATIC_LIBC("dlsym");

/* The definition that the caller would have reached without Shale. */
static procedure hidden_by_shale(_Atomic procedure *known, const char *name, procedure if_static) {
    procedure found = if_static ? if_static : atomic_load_explicit(known, memory_order_relaxed);
    if (found == NULL) {
        const struct link_map *const own = own_module_before(libc_module());
        const struct link_map *home = module_defining(own ? own->l_next : first_module(), name);
        if (is_own_module(home))
            home = module_defining(home->l_next, name);
        found = function_of(home, name);
        atomic_store_explicit(known, found, memory_order_relaxed);
    }
    return found;
}

static procedure real_dlsym(void) {
    static _Atomic procedure known;
    return hidden_by_shale(&known, "dlsym", static_dlsym);
}

#define ROUTE __attribute__((used, visibility("hidden"))) procedure

ROUTE route_dlopen(const char *path, int flags);
ROUTE route_dlopen(const char *path, int flags) {
    static _Atomic procedure known;
    (void)path;
    if (flags & RTLD_DEEPBIND)
        redirect_libc_symbols();
    return hidden_by_shale(&known, "dlopen", static_dlopen);
}

/* Any other namespace has a libc of its own. */
ROUTE route_dlmopen(Lmid_t space, const char *path, int flags);
ROUTE route_dlmopen(Lmid_t space, const char *path, int flags) {
    static _Atomic procedure known;
    (void)path;
    if (space == LM_ID_BASE && (flags & RTLD_DEEPBIND))
        redirect_libc_symbols();
    return hidden_by_shale(&known, "dlmopen", static_dlmopen);
}

/* For a caller that got these two from libc's handle. It may be a wrapper behind Shale, so they go
 * straight to libc. */
#define OWN_ENTRY(name) extern void name(void) __attribute__((visibility("hidden")))
OWN_ENTRY(shale_libc_dlopen);
OWN_ENTRY(shale_libc_dlmopen);

static procedure in_libc(const char *name) {
    return function_of(libc_module(), name);
}

ROUTE route_shale_libc_dlopen(const char *path, int flags);
ROUTE route_shale_libc_dlopen(const char *path, int flags) {
    (void)route_dlopen(path, flags);
    return in_libc("dlopen");
}

ROUTE route_shale_libc_dlmopen(Lmid_t space, const char *path, int flags);
ROUTE route_shale_libc_dlmopen(Lmid_t space, const char *path, int flags) {
    (void)route_dlmopen(space, path, flags);
    return in_libc("dlmopen");
}

/* A foreign-function interface asks libc's handle for `free`, then gives it what strdup returned,
 * or what libc's `malloc` did. So it gets functions that take a block of either. */
static void free_either(void *block) {
    if (heap_owns(block))
        heap_free(block);
    else
        OF_LIBC(free)(block);
}

static void *realloc_either(void *block, size_t size) {
    return heap_owns(block) ? heap_reallocate(block, size) : OF_LIBC(realloc)(block, size);
}

static size_t size_of_either(void *block) {
    return heap_owns(block) ? heap_usable_size(block) : OF_LIBC(malloc_usable_size)(block);
}

static int trim_both(size_t keep) {
    return (heap_trim() != 0) | OF_LIBC(malloc_trim)(keep);
}

static procedure find_for_both_heaps(void *handle, const char *name) {
    const procedure found = ((procedure(*)(void *, const char *))real_dlsym())(handle, name);
    if (found == NULL)
        return NULL;
    return found == in_libc("dlopen")                        ? shale_libc_dlopen
           : found == in_libc("dlmopen")                     ? shale_libc_dlmopen
           : found == (procedure)OF_LIBC(free)               ? (procedure)free_either
           : found == (procedure)OF_LIBC(realloc)            ? (procedure)realloc_either
           : found == (procedure)OF_LIBC(malloc_usable_size) ? (procedure)size_of_either
           : found == (procedure)OF_LIBC(malloc_trim)        ? (procedure)trim_both
                                                             : found;
}

static bool is_wanted_for_both_heaps(const char *name) {
    return is_same_name(name, "free") || is_same_name(name, "realloc") ||
           is_same_name(name, "malloc_usable_size") || is_same_name(name, "malloc_trim") ||
           is_same_name(name, "dlopen") || is_same_name(name, "dlmopen");
}

ROUTE route_dlsym(void *handle, const char *name);
ROUTE route_dlsym(void *handle, const char *name) {
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && is_wanted_for_both_heaps(name) &&
        !stands_aside() && neighbour_exists())
        return (procedure)find_for_both_heaps;
    return real_dlsym();
}

#ifdef __x86_64__
#define JUMP_BY_ROUTE(route)                                                                       \
    "endbr64\n"                                                                                    \
    "push %rdi\n.cfi_adjust_cfa_offset 8\n"                                                        \
    "push %rsi\n.cfi_adjust_cfa_offset 8\n"                                                        \
    "push %rdx\n.cfi_adjust_cfa_offset 8\n"                                                        \
    "call " route "\n"                                                                             \
    "pop %rdx\n.cfi_adjust_cfa_offset -8\n"                                                        \
    "pop %rsi\n.cfi_adjust_cfa_offset -8\n"                                                        \
    "pop %rdi\n.cfi_adjust_cfa_offset -8\n"                                                        \
    "jmp *%rax\n"
#else
#define JUMP_BY_ROUTE(route)                                                                       \
    "hint #34\n" /* BTI C */                                                                       \
    "stp x0, x1, [sp, #-32]!\n.cfi_adjust_cfa_offset 32\n"                                         \
    "stp x2, x30, [sp, #16]\n.cfi_offset x30, -8\n"                                                \
    "bl " route "\n"                                                                               \
    "mov x16, x0\n"                                                                                \
    "ldp x2, x30, [sp, #16]\n.cfi_restore x30\n"                                                   \
    "ldp x0, x1, [sp], #32\n.cfi_adjust_cfa_offset -32\n"                                          \
    "br x16\n"
#endif

/* clang-format off */
#define ROUTED_ENTRY(binding, name)                                                                \
    __asm__(".pushsection .text\n"                                                                 \
            ".balign 16\n"                                                                         \
            binding " " #name "\n"                                                                 \
            ".type " #name ", %function\n"                                                         \
            #name ":\n"                                                                            \
            ".cfi_startproc\n"                                                                     \
            JUMP_BY_ROUTE("route_" #name)                                                          \
            ".cfi_endproc\n"                                                                       \
            ".size " #name ", . - " #name "\n"                                                     \
            ".popsection")
/* clang-format on */

/* Weak, to give way to a program's own definition, or a sanitizer's. */
ROUTED_ENTRY(".weak", dlopen);
ROUTED_ENTRY(".weak", dlmopen);
ROUTED_ENTRY(".weak", dlsym);
ROUTED_ENTRY(".globl", shale_libc_dlopen);
ROUTED_ENTRY(".globl", shale_libc_dlmopen);

#endif
