#include "pages/pool.h"

#include "base/counter.h"
#include "os/os.h"

/* The first tables are static, so that a small heap costs one mapping. */
#ifndef FIRST_TABLES_SIZE
#define FIRST_TABLES_SIZE (OS_TABLES_ARE_LAZY ? 768 * KIB : 128 * KIB)
#endif
static _Alignas(CACHE_LINE) char first_tables[FIRST_TABLES_SIZE] BULKY;

void *table_allocate(size_t size) {
    static counter used;
    size = round_up(size, CACHE_LINE);
    for (size_t seen; (seen = counter_get(&used)) + size <= sizeof first_tables;)
        if (counter_replace(&used, seen, seen + size))
            return first_tables + seen;
    return os_map(round_up(size, os_page_size()), os_page_size(), OS_MAP_SPARSE, false);
}

void table_drop(void *table, size_t size) {
    if ((uintptr_t)table - (uintptr_t)first_tables >= sizeof first_tables)
        os_unmap(table, round_up(size, os_page_size()));
}

static bool pool_provide_chunk(struct pool *pool, uint32_t index) {
    const unsigned chunk = highest_bit(index - 1 + POOL_FIRST_CHUNK) - POOL_FIRST_CHUNK_SHIFT;
    if (chunk >= POOL_CHUNKS)
        return false;
    char *present = atomic_load_explicit(&pool->chunks[chunk], memory_order_acquire);
    if (present != NULL)
        return true;
    const size_t size = pool->record_size * (POOL_FIRST_CHUNK << chunk);
    char *const made = table_allocate(size);
    if (made == NULL)
        return false;
    if (!atomic_compare_exchange_strong_explicit(&pool->chunks[chunk], &present, made,
                                                 memory_order_acq_rel, memory_order_acquire))
        table_drop(made, size);
    return true;
}

NOINLINE void *pool_take(struct pool *pool) {
    void *record = stack_pop(&pool->unused, pool);
    if (record != NULL)
        return record;
    uint32_t count = atomic_load_explicit(&pool->count, memory_order_relaxed);
    do {
        if (!pool_provide_chunk(pool, count + 1))
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&pool->count, &count, count + 1,
                                                    memory_order_release, memory_order_relaxed));
    record = pool_at(pool, count + 1);
    link_of(pool, record)->index = count + 1;
    return record;
}

void pool_give(struct pool *pool, struct link *record) {
    stack_push(&pool->unused, record);
}
