/* One thread-local word with two uses, since a preloaded library can spare little static TLS. */
#ifndef SHALE_OS_THREAD_WORD_H
#define SHALE_OS_THREAD_WORD_H

#include "os/thread_local.h"

#define THREAD_IN_HOOK ((uintptr_t)1)

OS_THREAD_POINTER(void, thread_word, NULL)

/* An aligned record that the thread has stored, or NULL. */
ALWAYS_INLINE MAYBE_UNUSED void *os_thread_record(void) {
    return (void *)((uintptr_t)thread_word_get() & ~THREAD_IN_HOOK);
}

static inline void os_set_thread_record(void *record) {
    thread_word_set((void *)((uintptr_t)record | ((uintptr_t)thread_word_get() & THREAD_IN_HOOK)));
}

/* Whether this call comes from a hook that is hearing of pages that go: see os/memory.h. It must
 * then let no more go unasked, or the hook would be called again without end. */
static inline bool os_is_in_hook(void) {
    return ((uintptr_t)thread_word_get() & THREAD_IN_HOOK) != 0;
}

/* Returns what it was before. */
static inline bool os_set_in_hook(bool inside) {
    const bool before = os_is_in_hook();
    thread_word_set((void *)((uintptr_t)os_thread_record() | (inside ? THREAD_IN_HOOK : 0)));
    return before;
}

#endif
