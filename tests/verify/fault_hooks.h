/* The places where a seeded fault can strike. faults.h has the faults. */
#ifndef VERIFY_FAULT_HOOKS_H
#define VERIFY_FAULT_HOOKS_H

#include <stdbool.h>
#include <stddef.h>

struct fault {
    const char *name;
    const char *within; /* A function of the library, or NULL for all. */
    /* A function that it calls; "order", to make its atomic updates relaxed; or "swap", to make its
     * compare-and-swaps store without comparing. */
    const char *target;
    void (*replacement)(void); /* Of that function, and of the same type. */
};

static const struct fault *seeded_fault;
static bool fault_strikes(const char *within, const char *target);

#define FAULT_STRIKES(target) (seeded_fault != NULL && fault_strikes(__func__, target))

/* These macros see only calls, because `prepare` puts the names in declarations in brackets. */
#ifdef VERIFY_PREPARED
#define ROUTE(name) (FAULT_STRIKES(#name) ? (__typeof__(&(name)))seeded_fault->replacement : (name))
#define colour_room(...) ROUTE(colour_room)(__VA_ARGS__)
#define depot_give(...) ROUTE(depot_give)(__VA_ARGS__)
#define forget_if_empty(...) ROUTE(forget_if_empty)(__VA_ARGS__)
#define mapping_size_around(...) ROUTE(mapping_size_around)(__VA_ARGS__)
#define next_head(...) ROUTE(next_head)(__VA_ARGS__)
#define os_purge(...) ROUTE(os_purge)(__VA_ARGS__)
#define os_split_huge(...) ROUTE(os_split_huge)(__VA_ARGS__)
#define os_unmap(...) ROUTE(os_unmap)(__VA_ARGS__)
#define os_unreserve(...) ROUTE(os_unreserve)(__VA_ARGS__)
#define pool_give(...) ROUTE(pool_give)(__VA_ARGS__)
#define purge_run(...) ROUTE(purge_run)(__VA_ARGS__)
#define raise_hints(...) ROUTE(raise_hints)(__VA_ARGS__)
#define release_rest(...) ROUTE(release_rest)(__VA_ARGS__)
#define repay(...) ROUTE(repay)(__VA_ARGS__)
#define set_free_mark(...) ROUTE(set_free_mark)(__VA_ARGS__)
#define shard_pop(...) ROUTE(shard_pop)(__VA_ARGS__)
#define slab_has_purged_blocks(...) ROUTE(slab_has_purged_blocks)(__VA_ARGS__)
#define slab_purge_pages(...) ROUTE(slab_purge_pages)(__VA_ARGS__)
#define slab_recycle(...) ROUTE(slab_recycle)(__VA_ARGS__)
#define slab_release_units(...) ROUTE(slab_release_units)(__VA_ARGS__)
#define slab_set_cacheable(...) ROUTE(slab_set_cacheable)(__VA_ARGS__)
#define slab_unpurge_blocks(...) ROUTE(slab_unpurge_blocks)(__VA_ARGS__)
#define stack_pop(...) ROUTE(stack_pop)(__VA_ARGS__)
#define stack_push(...) ROUTE(stack_push)(__VA_ARGS__)
#define status_with_state(...) ROUTE(status_with_state)(__VA_ARGS__)
#define take_reading(...) ROUTE(take_reading)(__VA_ARGS__)
#define units_claim(...) ROUTE(units_claim)(__VA_ARGS__)
#define usage_promise(...) ROUTE(usage_promise)(__VA_ARGS__)
#define usage_withdraw(...) ROUTE(usage_withdraw)(__VA_ARGS__)
#define without_free_mark(...) ROUTE(without_free_mark)(__VA_ARGS__)
#endif

#endif
