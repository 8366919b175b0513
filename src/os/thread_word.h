/* The two thread-local words, which are all the static TLS that a preloaded library can spare. */
#ifndef SHALE_OS_THREAD_WORD_H
#define SHALE_OS_THREAD_WORD_H

#include "os/thread_local.h"

/* Zeroes that nobody writes. The fast paths find no block and no room there. */
#define OS_NO_CACHE_SIZE 4096
INTERNAL _Alignas(CACHE_LINE) const char os_no_cache[OS_NO_CACHE_SIZE];

/* What the fast paths use. */
OS_THREAD_POINTER(void, os_fast_word, (void *)os_no_cache)

/* What the slow paths use: NULL in a new thread. */
OS_THREAD_POINTER(void, os_slow_word, NULL)

/* No record lies at this address. */
#define OS_IN_HOOK ((uintptr_t)1)

/* Whether this call comes from a hook that is hearing of pages that go: see os/memory.h. It must
 * then let no more go unasked, or the hook would be called again without end. */
static inline bool os_is_in_hook(void) {
    return (uintptr_t)os_slow_word_get() == OS_IN_HOOK;
}

struct os_thread_words {
    void *fast;
    void *slow;
};

/* Between these two the thread has no cache, since its own may be half updated. */
static inline struct os_thread_words os_enter_hook(void) {
    const struct os_thread_words words = {os_fast_word_get(), os_slow_word_get()};
    os_fast_word_set((void *)os_no_cache);
    os_slow_word_set((void *)OS_IN_HOOK);
    atomic_signal_fence(memory_order_seq_cst); /* libc declares its functions to be leaves. */
    return words;
}

static inline void os_leave_hook(struct os_thread_words words) {
    atomic_signal_fence(memory_order_seq_cst);
    os_fast_word_set(words.fast);
    os_slow_word_set(words.slow);
}

#endif
