/* Included before the library's source, this puts it under the scheduler: every atomic operation
 * becomes a scheduling point, and the calls that tell threads apart answer for the coroutines. */
#ifndef VERIFY_SUBJECT_HOOKS_H
#define VERIFY_SUBJECT_HOOKS_H

#include "fault_hooks.h"
#include "model_os.h"
#include "scheduler.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* The second point lets others run between a write and the plain accesses that follow it. */
#define BETWEEN_POINTS(operation)                                                                  \
    ({                                                                                             \
        scheduler_point();                                                                         \
        const __auto_type outcome_ = (operation);                                                  \
        scheduler_point();                                                                         \
        outcome_;                                                                                  \
    })

/* Clang's <stdatomic.h> defines each operation as one of these built-ins, and a macro is not
 * expanded inside itself. */
#ifndef __clang__
#error "The scheduling points need clang."
#endif
#define __c11_atomic_load(...) (scheduler_point(), __c11_atomic_load(__VA_ARGS__))
#define __c11_atomic_store(...) ((void)BETWEEN_POINTS((__c11_atomic_store(__VA_ARGS__), 0)))
#define __c11_atomic_exchange(...) UPDATE(__c11_atomic_exchange, __VA_ARGS__)
#define __c11_atomic_fetch_add(...) UPDATE(__c11_atomic_fetch_add, __VA_ARGS__)
#define __c11_atomic_fetch_sub(...) UPDATE(__c11_atomic_fetch_sub, __VA_ARGS__)
#define __c11_atomic_fetch_and(...) UPDATE(__c11_atomic_fetch_and, __VA_ARGS__)
#define __c11_atomic_fetch_or(...) UPDATE(__c11_atomic_fetch_or, __VA_ARGS__)
#define __c11_atomic_fetch_xor(...) UPDATE(__c11_atomic_fetch_xor, __VA_ARGS__)
#define __c11_atomic_compare_exchange_strong(...) BETWEEN_POINTS(SWAP(__VA_ARGS__))

/* A weak swap sometimes fails for no reason, as it does on Arm. */
#define __c11_atomic_compare_exchange_weak(object, expected, desired, success, failure)            \
    BETWEEN_POINTS(scheduler_weak_swap_fails()                                                     \
                       ? (*(expected) = (__c11_atomic_load)(object, failure), false)               \
                       : SWAP(object, expected, desired, success, failure))

/* Only ThreadSanitizer can tell one order from another. */
#define ORDER_IS_LOST (__has_feature(thread_sanitizer) && FAULT_STRIKES("order"))
#define UPDATE(operation, object, operand, order)                                                  \
    BETWEEN_POINTS(ORDER_IS_LOST ? (operation)(object, operand, __ATOMIC_RELAXED)                  \
                                 : (operation)(object, operand, order))
#define SWAP(object, expected, desired, success, failure)                                          \
    (FAULT_STRIKES("swap") ? ((__c11_atomic_store)(object, desired, __ATOMIC_SEQ_CST), true)       \
     : ORDER_IS_LOST                                                                               \
         ? (__c11_atomic_compare_exchange_strong)(object, expected, desired, __ATOMIC_RELAXED,     \
                                                  __ATOMIC_RELAXED)                                \
         : (__c11_atomic_compare_exchange_strong)(object, expected, desired, success, failure))

/* `prepare` puts this at the start of functions. The linker gathers their names in one list. */
#define NOTE_REACHED                                                                               \
    __attribute__((section("verify_functions"))) static const char *function_ = __func__;          \
    scheduler_note_reached(&function_);

/* Each use of a counter is a place of its own to the scheduler, though nothing is optimised. */
#define inline inline __attribute__((always_inline))
#include "base/counter.h"
#undef inline
#define counter_replace(number, seen, value)                                                       \
    (FAULT_STRIKES("swap") ? (counter_set(number, value), true)                                    \
                           : counter_replace(number, seen, value))

#define SHALE_OS_THREAD_LOCAL_H
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define OS_THREAD_POINTER(type, name, initial)                                                     \
    static type *name[THREAD_LIMIT] = {[0 ... THREAD_LIMIT - 1] = (initial)};                      \
    static inline type *name##_get(void) {                                                         \
        return name[scheduler_thread()];                                                           \
    }                                                                                              \
    static inline void name##_set(type *value) {                                                   \
        name[scheduler_thread()] = value;                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define SHALE_OS_THREAD_KEY_H
static inline uintptr_t os_thread_key(void) {
    return (uintptr_t)scheduler_errno();
}

#define SHALE_OS_THREAD_LIFE_H
struct os_life {
    _Atomic unsigned thread;
};

static inline void os_life_begin(struct os_life *life) {
    atomic_store_explicit(&life->thread, scheduler_thread(), memory_order_relaxed);
}

static inline void os_life_end(struct os_life *life) {
    atomic_store_explicit(&life->thread, 0, memory_order_relaxed);
}

static inline bool os_life_is_over(struct os_life *life) {
    const unsigned thread = atomic_load_explicit(&life->thread, memory_order_relaxed);
    return BETWEEN_POINTS(scheduler_has_ended(thread));
}

static inline bool os_life_is_present(struct os_life *life) {
    return !os_life_is_over(life);
}

#undef errno
#define errno (*scheduler_errno())

static int subject_clock(struct timespec *now) {
    const uint64_t time = BETWEEN_POINTS(model_read_clock());
    now->tv_sec = (time_t)(time / 1000000);
    now->tv_nsec = (long)(time % 1000000) * 1000;
    return 0;
}

#define clock_gettime(clock, now) subject_clock(now)
#define sched_getcpu() ((int)scheduler_thread() % 3)
#define pthread_key_create(key, hook) (scheduler_set_exit_hook(hook), *(key) = 0)
#define pthread_key_delete(key) ((void)(key))
#define pthread_setspecific(key, argument) scheduler_set_exit_argument(argument)

#ifdef VERIFY_PREPARED
#define os_memory_capacity() MODEL_CAPACITY
#define os_memory_in_use() BETWEEN_POINTS(model_resident())
#endif

#define OS_MEMORY "subject_memory.h"

#include "subject_sizes.h"

#endif
