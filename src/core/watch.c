/* Every change of a unit's word acquires and releases, which orders the stores to its bin. */
#include "core/watch.h"

static _Atomic uint16_t *watch_word(const void *address) {
    return &granule_of(address)->watches[unit_in_granule(address)];
}

static void store_bin(const void *address, size_t bin) {
    struct leaf *const leaf = leaf_of(address);
    ASSUME(leaf != NULL);
    atomic_store_explicit(&leaf->bins[unit_of(address)], (uint8_t)bin, memory_order_relaxed);
}

static void restore_bin(const void *address, size_t size_class) {
    _Atomic uint16_t *const word = watch_word(address);
    uint16_t no_reason = 0;
    if (!atomic_compare_exchange_strong_explicit(word, &no_reason, WATCH_RESTORING,
                                                 memory_order_acq_rel, memory_order_acquire))
        return;
    store_bin(address, size_class);
    if (atomic_fetch_sub_explicit(word, WATCH_RESTORING, memory_order_acq_rel) & WATCH_DRAINING)
        store_bin(address, 0);
}

bool watch_begin(const void *block, size_t size_class) {
    if (atomic_fetch_add_explicit(watch_word(block), 1, memory_order_acq_rel) & WATCH_RESTORING) {
        watch_end(block, size_class);
        return false;
    }
    store_bin(block, 0);
    return true;
}

void watch_end(const void *block, size_t size_class) {
    atomic_fetch_sub_explicit(watch_word(block), 1, memory_order_acq_rel);
    restore_bin(block, size_class);
}

void watch_set_draining(const void *unit, size_t size_class, bool draining) {
    if (draining) {
        atomic_fetch_or_explicit(watch_word(unit), WATCH_DRAINING, memory_order_acq_rel);
        store_bin(unit, 0);
    } else {
        atomic_fetch_and_explicit(watch_word(unit), UINT16_MAX ^ WATCH_DRAINING,
                                  memory_order_acq_rel);
        restore_bin(unit, size_class);
    }
}
