/* The C++ operators, under their mangled names, which saves a call on each use.
 *
 * The standard defines the array and sized forms in terms of the basic ones, which a program may
 * replace. So they are reached through weak symbols, which the dynamic linker binds. The nothrow
 * forms have to catch, which C cannot, and are left to the C++ runtime: it calls these. */
#include "api/allocate.h"
#include "os/report.h"

#include <dlfcn.h>

#define OPERATOR(name) __asm__(name) __attribute__((weak))

void *operator_new(size_t size) OPERATOR("_Znwm");
void *operator_new_array(size_t size) OPERATOR("_Znam");
void *operator_new_aligned(size_t size, size_t alignment) OPERATOR("_ZnwmSt11align_val_t");
void *operator_new_array_aligned(size_t size, size_t alignment) OPERATOR("_ZnamSt11align_val_t");
void operator_delete(void *block) OPERATOR("_ZdlPv");
void operator_delete_array(void *block) OPERATOR("_ZdaPv");
void operator_delete_sized(void *block, size_t size) OPERATOR("_ZdlPvm");
void operator_delete_array_sized(void *block, size_t size) OPERATOR("_ZdaPvm");
void operator_delete_aligned(void *block, size_t alignment) OPERATOR("_ZdlPvSt11align_val_t");
void operator_delete_array_aligned(void *block, size_t alignment) OPERATOR("_ZdaPvSt11align_val_t");
void operator_delete_sized_aligned(void *block, size_t size, size_t alignment)
    OPERATOR("_ZdlPvmSt11align_val_t");
void operator_delete_array_sized_aligned(void *block, size_t size, size_t alignment)
    OPERATOR("_ZdaPvmSt11align_val_t");

/* Our own definitions, to tell whether the program has replaced them. */
static void *own_new(size_t size) __attribute__((alias("_Znwm")));
static void own_delete(void *block) __attribute__((alias("_ZdlPv")));
static void own_delete_array(void *block) __attribute__((alias("_ZdaPv")));
static void own_delete_aligned(void *block, size_t alignment)
    __attribute__((alias("_ZdlPvSt11align_val_t")));
static void own_delete_array_aligned(void *block, size_t alignment)
    __attribute__((alias("_ZdaPvSt11align_val_t")));

typedef void (*procedure)(void);

static procedure find_in(void *module, const char *name) {
    const union {
        void *object;
        procedure function;
    } symbol = {.object = dlsym(module, name)};
    return symbol.function;
}

static procedure find_in_loaded(const char *path, const char *name) {
    void *const module = path == NULL ? NULL : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (module == NULL)
        return NULL;
    const procedure found = find_in(module, name);
    dlclose(module);
    return found;
}

static procedure find_beside(const void *caller, const char *name) {
    Dl_info info;
    return dladdr(caller, &info) ? find_in_loaded(info.dli_fname, name) : NULL;
}

/* Looks up a function of the C++ runtime at the moment of failure. A plug-in that a C host loaded
 * privately has its runtime in no scope but its own. */
static procedure find_in_runtime(const char *name, const void *caller) {
    procedure found = find_in(RTLD_DEFAULT, name);
    if (found == NULL)
        found = find_beside(caller, name);
    if (found == NULL)
        found = find_in_loaded("libstdc++.so.6", name);
    return found != NULL ? found : find_in_loaded("libc++.so.1", name);
}

static _Noreturn void throw_bad_alloc(const void *caller) {
    const procedure thrower = find_in_runtime("_ZSt17__throw_bad_allocv", caller);
    if (thrower != NULL)
        thrower();
    /* A runtime that was linked statically may lack that, but its own operator new can throw. */
    const procedure their_new = find_beside(caller, "_Znwm");
    if (their_new != NULL && their_new != (procedure)own_new)
        ((void *(*)(size_t))their_new)(PTRDIFF_MAX);
    struct message message;
    message_begin(&message);
    message_add(&message, "operator new failed, and there is no C++ runtime to throw bad_alloc");
    message_print(&message);
    os_abort();
}

static NOINLINE void *new_slowly(size_t size, size_t alignment, const void *caller) {
    if (!is_power_of_two(alignment))
        throw_bad_alloc(caller);
    void *block;
    while ((block = heap_allocate_aligned(alignment, size)) == NULL) {
        const procedure getter = find_in_runtime("_ZSt15get_new_handlerv", caller);
        const procedure handler = getter == NULL ? NULL : ((procedure(*)(void))getter)();
        if (handler == NULL)
            throw_bad_alloc(caller);
        handler();
    }
    return block;
}

static NOINLINE void *new_on_miss(size_t size, const void *caller) {
    void *const block = heap_allocate_slowly(size);
    return LIKELY(block != NULL) ? block : new_slowly(size, MIN_ALIGNMENT, caller);
}

void *operator_new(size_t size) {
    void *const block = cache_pop(fast_cache_get(), size);
    return LIKELY(block != NULL) ? block : new_on_miss(size, __builtin_return_address(0));
}

void *operator_new_array(size_t size) {
    return operator_new(size);
}

/* LLVM's containers use this form for everything, mostly with an alignment of 8. */
void *operator_new_aligned(size_t size, size_t alignment) {
    if (UNLIKELY(alignment > MIN_ALIGNMENT))
        return new_slowly(size, alignment, __builtin_return_address(0));
    void *const block = cache_pop(fast_cache_get(), size);
    return LIKELY(block != NULL) ? block : new_on_miss(size, __builtin_return_address(0));
}

void *operator_new_array_aligned(size_t size, size_t alignment) {
    return operator_new_aligned(size, alignment);
}

void operator_delete(void *block) {
    heap_free(block);
}

void operator_delete_array(void *block) {
    operator_delete(block);
}

void operator_delete_sized(void *block, size_t size) {
    if (LIKELY(operator_delete == own_delete))
        heap_free_sized(block, size);
    else
        operator_delete(block);
}

void operator_delete_array_sized(void *block, size_t size) {
    if (operator_delete_array == own_delete_array && operator_delete == own_delete)
        heap_free_sized(block, size);
    else
        operator_delete_array(block);
}

void operator_delete_aligned(void *block, size_t alignment) {
    (void)alignment;
    heap_free(block);
}

void operator_delete_array_aligned(void *block, size_t alignment) {
    operator_delete_aligned(block, alignment);
}

/* The C++ runtimes round the size up to the alignment only in what they pass to libc, so a size
 * given here is the one that operator_new_aligned saw. */
void operator_delete_sized_aligned(void *block, size_t size, size_t alignment) {
    if (LIKELY(operator_delete_aligned == own_delete_aligned))
        heap_free_sized(block, size);
    else
        operator_delete_aligned(block, alignment);
}

void operator_delete_array_sized_aligned(void *block, size_t size, size_t alignment) {
    if (operator_delete_array_aligned == own_delete_array_aligned &&
        operator_delete_aligned == own_delete_aligned)
        heap_free_sized(block, size);
    else
        operator_delete_array_aligned(block, alignment);
}
