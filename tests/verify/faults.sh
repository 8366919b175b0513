# shellcheck shell=sh
# Seeded faults, read by `run`. Each is:
#   fault NAME BUILD 'DRIVER ARGUMENTS' 'THE CHECK THAT MUST FAIL' FILE 'OLD TEXT' 'NEW TEXT'
# The old text must occur exactly once in the file. Runs of white space match each other.

fault stack-without-version tiny 'explore stack 500' \
    'check failed: (no record handed out twice|no record lost)' \
    pages/pool.c '(((head >> 32) + 1) & STACK_VERSION_MASK) << 32 | top' 'top'

# This frees another slab's units, and which check sees that first depends on who takes them.
fault descriptor-read-after-death tiny 'explore death 5000' \
    'check failed: (page map|usable size|contents intact|no block handed out twice|units have one holder|no released memory)|broken invariant|double free|freed block' \
    core/central.c 'slab_release_units(base, ' 'slab_release_units(slab->base, '

fault held-slab-dies tiny 'explore death 5000' 'broken invariant' \
    core/central.c 'before != SLAB_HELD && status_free' 'status_free'

fault dead-descriptor-dropped tiny 'explore death 100' 'check failed: no record lost' \
    core/central.c 'counter_subtract(&dead_in_stacks.count, 1); pool_give(&slab_pool, &slab->link);' \
    'counter_subtract(&dead_in_stacks.count, 1);'

fault purge-without-taking-blocks tiny 'explore purge 10000' 'check failed: contents intact' \
    core/slab.c 'const uint64_t pages = purgeable_pages(slab, taken);' \
    'const uint64_t pages = purgeable_pages(slab, taken);
     for (size_t word = 0; word < words; word++) {
         set_free_bits(slab, word, taken[word]);
         taken[word] = 0;
     }'

# By then the units may be in use, or unmapped.
fault purge-after-letting-go tiny 'explore spans 5000' \
    'check failed: (contents intact|OS contract)' \
    pages/span_purge.c 'const size_t size = forget_resident(units); units_release(units);' \
    'const size_t size = forget_resident(units);
     units_release(units);
     if (pages.first < pages.end && model.purged == PURGE_ZEROES)
         os_purge(units_address(pages), units_size(pages));'

fault decommit-forgotten tiny 'explore spans 100' 'check failed: (no released memory|unit states)' \
    pages/span_purge.c 'units_unmark(pages, UNIT_COMMITTED);' ';'

fault hint-not-rechecked tiny 'explore spans 5000' 'check failed: free units can be found' \
    pages/units.c 'if (since > value)' 'if (false)'

fault torn-mapping-record tiny 'explore owner 5000' 'check failed: ownership' \
    pages/mapping.c '&& counter_get(&mapping->uses) == uses' ''

fault adoption-without-swap tiny 'explore exit 5000' \
    'check failed: (record in one place|no record lost|no block handed out twice)|broken invariant|double free' \
    core/thread.c 'memory_order_acq_rel, memory_order_relaxed)) return;' \
    'memory_order_acq_rel, memory_order_relaxed)) {}'

fault block-dropped-in-flush tiny 'explore slabs 100' 'check failed: no block lost' \
    core/cache.c 'size_class, slots, surplus);' 'size_class, slots, surplus - (surplus > 2));'

fault lock-around-a-pop tiny 'stop stack 1' 'check failed: progress' \
    pages/pool.c 'void *record = stack_pop(&pool->unused, pool);' \
    'static _Atomic bool locked;
     while (atomic_exchange(&locked, true)) {}
     void *record = stack_pop(&pool->unused, pool);
     atomic_store(&locked, false);'

fault relaxed-push races 'explore stack 50' 'ThreadSanitizer: data race' \
    pages/pool.c 'next_head(head, index), memory_order_release' \
    'next_head(head, index), memory_order_relaxed'

fault relaxed-slab-status races 'explore death 500' 'ThreadSanitizer: data race' \
    core/central.c 'status_with_state(counted, after), memory_order_acq_rel' \
    'status_with_state(counted, after), memory_order_release'

fault relaxed-free-bits races 'explore slabs 2000' 'ThreadSanitizer: data race' \
    core/slab.c 'bits, memory_order_release)' 'bits, memory_order_relaxed)'

fault no-refund-after-failed-commit shipped 'failures all 4' 'check failed: totals' \
    pages/span.c 'usage_refund(fresh);' ''

fault mapping-leaked-on-failure shipped 'failures all 8' 'check failed: no OS memory lost' \
    pages/mapping.c 'if (base != NULL) os_unmap(base, size);' ''

fault refused-purge-taken-for-zeroes shipped 'sequences all 100' 'check failed: calloc gives zeroes' \
    pages/span_purge.c 'if (outcome != OS_PURGE_KEPT)' 'if (true)'
