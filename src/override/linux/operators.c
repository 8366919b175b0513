/* The C++ operators, under their mangled names, which saves a call on each use.
 *
 * The standard defines the array and sized forms in terms of the basic ones, which a program may
 * replace. So they are reached through weak symbols, which the dynamic linker binds. The nothrow
 * forms have to catch, which C cannot, and are left to the C++ runtime: it calls these. */
#include "override/linux/cxx_runtime.h"
#include "override/linux/passing.h"

#include <stdlib.h>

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

/* The process's malloc, whoever defines that, as the C++ runtime would call it. */
static void *process_allocate(size_t size, size_t alignment) {
    if (is_in_front())
        return heap_allocate_aligned(alignment, size);
    size = larger(size, 1);
    if (alignment <= MIN_ALIGNMENT)
        return NEIGHBOUR(front, malloc)(size);
    return size > SIZE_MAX - alignment
               ? NULL
               : NEIGHBOUR(front, aligned_alloc)(alignment, round_up(size, alignment));
}

static NOINLINE void *new_slowly(size_t size, size_t alignment, const void *caller) {
    if (!is_power_of_two(alignment))
        throw_bad_alloc(caller, (procedure)own_new);
    void *block;
    while ((block = process_allocate(size, alignment)) == NULL) {
        const procedure handler = find_new_handler(caller);
        if (handler == NULL)
            throw_bad_alloc(caller, (procedure)own_new);
        handler();
    }
    return block;
}

static NOINLINE void *new_on_miss(size_t size, const void *caller) {
    void *const block = neighbours_role() == ROLE_IN_FRONT ? heap_allocate_slowly(size) : NULL;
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
    process_free(block);
}

void operator_delete_array(void *block) {
    operator_delete(block);
}

void operator_delete_sized(void *block, size_t size) {
    if (LIKELY(operator_delete == own_delete))
        process_free_sized(block, size);
    else
        operator_delete(block);
}

void operator_delete_array_sized(void *block, size_t size) {
    if (operator_delete_array == own_delete_array && operator_delete == own_delete)
        process_free_sized(block, size);
    else
        operator_delete_array(block);
}

void operator_delete_aligned(void *block, size_t alignment) {
    (void)alignment;
    process_free(block);
}

void operator_delete_array_aligned(void *block, size_t alignment) {
    operator_delete_aligned(block, alignment);
}

/* The C++ runtimes round the size up to the alignment only in what they pass to libc, so a size
 * given here is the one that operator_new_aligned saw. */
void operator_delete_sized_aligned(void *block, size_t size, size_t alignment) {
    if (LIKELY(operator_delete_aligned == own_delete_aligned))
        process_free_sized(block, size);
    else
        operator_delete_aligned(block, alignment);
}

void operator_delete_array_sized_aligned(void *block, size_t size, size_t alignment) {
    if (operator_delete_array_aligned == own_delete_array_aligned &&
        operator_delete_aligned == own_delete_aligned)
        process_free_sized(block, size);
    else
        operator_delete_array_aligned(block, alignment);
}
