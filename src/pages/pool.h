/* Pools of numbered records that are never unmapped, and lock-free stacks of those records.
 *
 * Because a record stays mapped and keeps its type, a thread may read one that has since been
 * recycled: it gets a stale value, and its compare-and-swap then fails. */
#ifndef SHALE_PAGES_POOL_H
#define SHALE_PAGES_POOL_H

#include "base/arithmetic.h"

/* A member of every record. */
struct link {
    _Atomic uint32_t next; /* The record below, while in a stack. */
    uint32_t index;        /* From 1; 0 means no record. */
};

/* The top record's index in the low half of the word and, in the high half, a version that every
 * change advances. A pop that stalls between its read and its swap is misled only if a multiple of
 * 2^32 changes pass meanwhile and leave the same record on top. */
struct stack {
    _Atomic uint64_t head;
};

#ifndef STACK_VERSION_MASK
#define STACK_VERSION_MASK UINT32_MAX
#endif

/* Chunk k holds POOL_FIRST_CHUNK << k records. */
#define POOL_FIRST_CHUNK_SHIFT 2
#define POOL_FIRST_CHUNK ((size_t)1 << POOL_FIRST_CHUNK_SHIFT)
#define POOL_CHUNKS 28

struct pool {
    size_t record_size;
    size_t link_offset;
    _Atomic(char *) chunks[POOL_CHUNKS]; /* Set once, with release. */
    _Alignas(CACHE_LINE) struct stack unused;
    _Atomic uint32_t count; /* Records ever made. Raised, with release, after the chunk is set. */
};

static inline void *pool_at(struct pool *pool, uint32_t index) {
    const size_t position = index - 1 + POOL_FIRST_CHUNK;
    const unsigned top = highest_bit(position);
    char *const chunk =
        atomic_load_explicit(&pool->chunks[top - POOL_FIRST_CHUNK_SHIFT], memory_order_acquire);
    return chunk + (position - ((size_t)1 << top)) * pool->record_size;
}

/* Every index from 1 to this may be passed to pool_at. */
static inline uint32_t pool_count(struct pool *pool) {
    return atomic_load_explicit(&pool->count, memory_order_acquire);
}

/* A record as its last user left it, or all zero if it is new. NULL if the OS refuses. */
INTERNAL void *pool_take(struct pool *pool);
INTERNAL void pool_give(struct pool *pool, struct link *record);

static inline bool stack_is_empty(struct stack *stack) {
    return (uint32_t)atomic_load_explicit(&stack->head, memory_order_relaxed) == 0;
}

static inline struct link *link_of(const struct pool *pool, void *record) {
    return (struct link *)((char *)record + pool->link_offset);
}

static inline uint64_t next_head(uint64_t head, uint32_t top) {
    return (((head >> 32) + 1) & STACK_VERSION_MASK) << 32 | top;
}

/* Sequentially consistent for core/shards.c. Release hands the record, and its link, to whoever
 * pops it. Every later change of the head is a read-modify-write, so that holds however many
 * records come and go on top of it. */
static inline void stack_push(struct stack *stack, struct link *record) {
    const uint32_t index = record->index;
    uint64_t head = atomic_load_explicit(&stack->head, memory_order_relaxed);
    do
        atomic_store_explicit(&record->next, (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&stack->head, &head, next_head(head, index),
                                                  memory_order_seq_cst, memory_order_relaxed));
}

/* Acquire pairs with the push. Release keeps the read of `next` before the swap, and so before the
 * record's next push. */
static inline void *stack_pop(struct stack *stack, struct pool *pool) {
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

/* The record that was on top a moment ago, or NULL. */
static inline void *stack_peek(struct stack *stack, struct pool *pool) {
    const uint32_t top = (uint32_t)atomic_load_explicit(&stack->head, memory_order_acquire);
    return top == 0 ? NULL : pool_at(pool, top);
}

/* Zeroes for Shale's own tables, or NULL. A thread that loses the race to publish one drops it. */
INTERNAL void *table_allocate(size_t size);
INTERNAL void table_drop(void *table, size_t size);

#endif
