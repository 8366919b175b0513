#include "pages/pool.h"

#include "base/counter.h"
#include "os/os.h"

static struct link *link_of(const struct pool *pool, void *record) {
    return (struct link *)((char *)record + pool->link_offset);
}

static uint64_t next_head(uint64_t head, uint32_t top) {
    return (((head >> 32) + 1) & STACK_VERSION_MASK) << 32 | top;
}

/* Release hands the record, and its link, to whoever pops it. Every later change of the head is a
 * read-modify-write, so that holds however many records come and go on top of it. */
void stack_push(struct stack *stack, struct link *record) {
    const uint32_t index = record->index;
    uint64_t head = atomic_load_explicit(&stack->head, memory_order_relaxed);
    do
        atomic_store_explicit(&record->next, (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&stack->head, &head, next_head(head, index),
                                                  memory_order_release, memory_order_relaxed));
}

/* Acquire pairs with the push. Release keeps the read of `next` before the swap, and so before the
 * record's next push. */
void *stack_pop(struct stack *stack, struct pool *pool) {
    uint64_t head = atomic_load_explicit(&stack->head, memory_order_acquire);
    while ((uint32_t)head != 0) {
        void *const record = pool_at(pool, (uint32_t)head);
        const uint32_t below =
            atomic_load_explicit(&link_of(pool, record)->next, memory_order_relaxed);
        if (atomic_compare_exchange_weak_explicit(&stack->head, &head, next_head(head, below),
                                                  memory_order_acq_rel, memory_order_acquire))
            return record;
    }
    return NULL;
}

/* The first tables are static, so that a small heap costs one mapping. */
#ifndef FIRST_TABLES_SIZE
#define FIRST_TABLES_SIZE (OS_TABLES_ARE_LAZY ? 768 * KIB : 128 * KIB)
#endif
static _Alignas(CACHE_LINE) char first_tables[FIRST_TABLES_SIZE];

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

void *pool_take(struct pool *pool) {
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
