/* Which cache belongs to which thread. */
#ifndef SHALE_CORE_THREAD_H
#define SHALE_CORE_THREAD_H

#include "core/cache.h"

/* The cache that the fast paths use. It is empty_cache until the thread has one, after the thread
 * has ended, and always if a mode or another allocator needs to see every call. */
ALWAYS_INLINE struct cache *fast_cache_get(void) {
    return os_fast_word_get();
}

/* Whether a record of cache_pool has an owner. */
static inline bool cache_is_owned(struct cache *cache) {
    return atomic_load_explicit(&cache->term, memory_order_relaxed) % 2 == 1;
}

/* The thread's own cache, made on the first call. empty_cache if the thread is past its exit hook,
 * or if memory is refused. */
INTERNAL struct cache *thread_cache(void);

/* Drains this thread's cache and those of dead threads, and asks the others to drain theirs. */
INTERNAL void thread_drain_caches(void);

/* Called once, at start-up. It may take libc's locks. */
INTERNAL void thread_watch_forks(void);

/* From now on, a thread that ends calls this once it has drained its cache. */
INTERNAL void thread_after_each_end(void (*hook)(void));

/* Whether any other thread with a cache may still be running. */
INTERNAL bool thread_any_alive(void);

#endif
