/* Takes samples, finds the site of each, and keeps a table of those that are live. */
#include "observe/profile.h"

#include "base/options.h"
#include "core/slab.h"
#include "core/tick.h"
#include "core/watch.h"
#include "observe/profile_file.h"
#include "observe/profile_records.h"
#include "observe/profiling.h"
#include "observe/stack_report.h"

#define SITE_CHAINS ((size_t)1 << 16)

/* A block's sample lies within a few slots of one that follows from its address. With eight slots
 * for each window of the heap, the table wraps at 8 GiB and fills at about 50. */
#define SAMPLE_SLOTS ((size_t)1 << 19)
#define SAMPLE_SLOTS_PER_WINDOW 8
#define SAMPLE_REACH 128

/* Whoever swaps an address into a slot owns the sample beside it. That passes, with the block, to
 * the thread that frees it, which releases the slot by adding SAMPLE_ENDED. Until the slot is taken
 * again, a report of misuse can still use it. */
#define SAMPLE_ENDED 1
struct profile_tables {
    _Atomic uint8_t filter[PROFILE_FILTER_SIZE];
    _Atomic uint32_t chains[SITE_CHAINS];
    _Atomic uintptr_t addresses[SAMPLE_SLOTS];
    struct sample {
        uint64_t size : 48;
        uint64_t windows : 16; /* That it stands for; 0 if it stands for itself. */
        uint32_t blocks;
        uint32_t site;
    } samples[SAMPLE_SLOTS];
};

/* Threads beyond this many share samplers. An update lost between them shifts one sample.
 * Windows has no profiles, and would charge for the table. */
#ifdef _WIN32
#define PROFILE_SAMPLERS 1
#else
#define PROFILE_SAMPLERS 1024
#endif

static struct sampler {
    _Alignas(CACHE_LINE) counter before_choice; /* Bytes to pass before the next that is chosen. */
    counter after_choice;                       /* From that byte to the end of its window. */
    counter random;                             /* 0 before the first use. */
} profile_samplers[PROFILE_SAMPLERS] BULKY;

INTERNAL_DEFINITION _Atomic(_Atomic uint8_t *) profile_filter;

/* The furthest from its first slot that a sample has ever lain. */
static counter furthest_probe;

static struct profile_tables *provide_profile_tables(void) {
    _Atomic uint8_t *present = atomic_load_explicit(&profile_filter, memory_order_acquire);
    if (present != NULL)
        return (struct profile_tables *)present;
    struct profile_tables *const made = os_map(sizeof *made, os_page_size(), OS_MAP_SPARSE, false);
    if (made == NULL ||
        atomic_compare_exchange_strong_explicit(&profile_filter, &present, made->filter,
                                                memory_order_acq_rel, memory_order_acquire))
        return made;
    os_unmap(made, sizeof *made);
    return (struct profile_tables *)present;
}

/* Two threads may each add a site for the same stack, and pprof sums them. */
static struct site *site_of_this_stack(struct profile_tables *tables) {
    uintptr_t frames[SITE_DEPTH];
    size_t depth = os_capture_stack(frames, SITE_DEPTH);
    if (depth == 0)
        frames[depth++] = 2; /* In no module, so shown as unknown. */
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = (hash ^ hash >> 32 ^ frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    _Atomic uint32_t *const chain = &tables->chains[(hash >> 32) % SITE_CHAINS];
    uint32_t first = atomic_load_explicit(chain, memory_order_acquire);
    for (uint32_t index = first; index != 0;) {
        struct site *const site = pool_at(&profile_records.sites, index);
        if (site->hash == hash)
            return site;
        index = atomic_load_explicit(&site->link.next, memory_order_relaxed);
    }
    struct site *const site = pool_take(&profile_records.sites);
    if (site == NULL)
        return NULL;
    site->hash = hash;
    memcpy(site->frames, frames, depth * sizeof *frames);
    atomic_store_explicit(&site->depth, depth, memory_order_release);
    do
        atomic_store_explicit(&site->link.next, first, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(chain, &first, site->link.index,
                                                  memory_order_release, memory_order_relaxed));
    return site;
}

/* The high bits spread blocks that are a multiple of the table's span apart. */
static size_t sample_slot(const void *block, size_t probe) {
    const uintptr_t window = (uintptr_t)block / PROFILE_WINDOW;
    return ((window + (window >> 16) * 40503) * SAMPLE_SLOTS_PER_WINDOW + probe) % SAMPLE_SLOTS;
}

/* 0 for a block whose free leaves the fast path anyway. */
static size_t class_to_watch(const void *block) {
    return option(OPTION_INSTRUMENTED) ? 0 : class_of_address(block);
}

static size_t sample_bytes(struct sample sample) {
    return sample.windows == 0 ? (size_t)sample.size : sample.windows * PROFILE_WINDOW;
}

static bool enter_sample(const void *block, struct sample sample) {
    struct profile_tables *const tables = provide_profile_tables();
    struct site *const site = tables == NULL ? NULL : site_of_this_stack(tables);
    for (size_t probe = 0; site != NULL && probe < SAMPLE_REACH; probe++) {
        const size_t slot = sample_slot(block, probe);
        uintptr_t last = atomic_load_explicit(&tables->addresses[slot], memory_order_relaxed);
        if ((last != 0 && (last & SAMPLE_ENDED) == 0) ||
            !atomic_compare_exchange_strong_explicit(&tables->addresses[slot], &last,
                                                     (uintptr_t)block, memory_order_acquire,
                                                     memory_order_relaxed))
            continue;
        for (size_t seen; (seen = counter_get(&furthest_probe)) < probe;)
            counter_replace(&furthest_probe, seen, probe);
        sample.site = site->link.index;
        tables->samples[slot] = sample;
        atomic_fetch_add_explicit(&tables->filter[profile_filter_index(block)], 1,
                                  memory_order_relaxed);
        counter_add(&site->ever.blocks, sample.blocks);
        counter_add(&site->ever.bytes, sample_bytes(sample));
        profile_change_site(site, sample.blocks, sample_bytes(sample));
        return true;
    }
    return false;
}

static bool record_sample(const void *block, struct sample sample) {
    const size_t size_class = class_to_watch(block);
    if (size_class != 0 && !watch_begin(block, size_class))
        return true; /* Too rare to show in any figure. */
    const bool entered = enter_sample(block, sample);
    if (!entered && size_class != 0)
        watch_end(block, size_class);
    return entered;
}

NOINLINE void profile_forget(const void *block) {
    const bool is_block = block != NULL && (uintptr_t)block % MIN_ALIGNMENT == 0;
    struct profile_tables *const tables = provide_profile_tables();
    for (size_t probe = 0; is_block && probe <= counter_get(&furthest_probe); probe++) {
        const size_t slot = sample_slot(block, probe);
        if (atomic_load_explicit(&tables->addresses[slot], memory_order_relaxed) !=
            (uintptr_t)block)
            continue;
        const struct sample sample = tables->samples[slot];
        atomic_store_explicit(&tables->addresses[slot], (uintptr_t)block + SAMPLE_ENDED,
                              memory_order_release);
        atomic_fetch_sub_explicit(&tables->filter[profile_filter_index(block)], 1,
                                  memory_order_relaxed);
        profile_change_site(pool_at(&profile_records.sites, sample.site), 0 - (size_t)sample.blocks,
                            0 - sample_bytes(sample));
        const size_t size_class = class_to_watch(block);
        if (size_class != 0)
            watch_end(block, size_class);
        return;
    }
}

static size_t draw_below(struct sampler *sampler, size_t bound) {
    uint64_t state = counter_get(&sampler->random);
    const uint64_t random = random_bits(&state);
    counter_set(&sampler->random, state);
    return random * bound >> 32;
}

/* Chooses a byte in the next window, and returns how far it is from the last. */
static size_t choose_next_byte(struct sampler *sampler) {
    const size_t offset = draw_below(sampler, PROFILE_WINDOW);
    const size_t distance = counter_get(&sampler->after_choice) + offset;
    counter_set(&sampler->after_choice, PROFILE_WINDOW - offset);
    return distance;
}

static size_t count_choices(struct sampler *sampler, size_t size) {
    size_t before_choice = counter_get(&sampler->before_choice);
    if (counter_get(&sampler->random) == 0) {
        counter_set(&sampler->random, (uintptr_t)sampler ^ os_microseconds() << 20);
        before_choice = choose_next_byte(sampler);
    }
    size_t choices = 0;
    for (; before_choice < size; choices++)
        before_choice += choose_next_byte(sampler);
    counter_set(&sampler->before_choice, before_choice - size);
    return choices;
}

NOINLINE void profile_sample(const void *block, size_t size, size_t odds) {
    struct sampler *const sampler =
        &profile_samplers[thread_cache()->link.index % PROFILE_SAMPLERS];
    const size_t seen = size > PROFILE_SHORT_MAX ? size : size * odds;
    const bool whole = size >= PROFILE_WINDOW || pool_count(&profile_records.sites) == 0;
    const size_t windows = whole ? 0 : count_choices(sampler, seen);
    if (size == 0 || (!whole && windows == 0))
        return;
    /* Rounding at random keeps the count of blocks unbiased too. */
    const size_t blocks = whole ? 1 : (windows * PROFILE_WINDOW + draw_below(sampler, size)) / size;
    if (!record_sample(
            block, (struct sample){size % ADDRESS_LIMIT, (uint16_t)windows, (uint32_t)blocks, 0}))
        counter_add(&profile_records.lost, 1);
    profile_keep_peak();
}

/* A live sample around the address, or else the latest that started at it and has ended. */
static size_t slot_for_report(struct profile_tables *tables, const void *address) {
    for (size_t slot = 0; slot < SAMPLE_SLOTS; slot++) {
        const uintptr_t start =
            atomic_load_explicit(&tables->addresses[slot], memory_order_relaxed);
        if (start != 0 && (start & SAMPLE_ENDED) == 0 &&
            (uintptr_t)address - start < tables->samples[slot].size)
            return slot;
    }
    for (size_t probe = 0; (uintptr_t)address % MIN_ALIGNMENT == 0 && probe < SAMPLE_REACH; probe++)
        if (atomic_load_explicit(&tables->addresses[sample_slot(address, probe)],
                                 memory_order_relaxed) == (uintptr_t)address + SAMPLE_ENDED)
            return sample_slot(address, probe);
    return SAMPLE_SLOTS;
}

void profile_add_stack(struct report *report, const void *address) {
    struct profile_tables *const tables =
        (struct profile_tables *)atomic_load_explicit(&profile_filter, memory_order_acquire);
    const size_t slot = tables == NULL ? SAMPLE_SLOTS : slot_for_report(tables, address);
    if (slot == SAMPLE_SLOTS || tables->samples[slot].site == 0)
        return;
    struct site *const site = pool_at(&profile_records.sites, tables->samples[slot].site);
    report_add_stack(report, "the last sampled block there was allocated at", site->frames,
                     atomic_load_explicit(&site->depth, memory_order_acquire));
}

int profile_switch(bool on) {
    if (!os_has_profiles())
        return OS_EPERM;
    if (on == sampling_has(SAMPLING_PROFILE))
        return 0;
    if (on && provide_profile_tables() == NULL)
        return OS_ENOMEM;
    counter_set(&profile_records.state, on ? PROFILE_SWITCHED_ON : PROFILE_SWITCHED_OFF);
    sampling_switch(SAMPLING_PROFILE, on);
    return 0;
}

void profile_from_start(void) {
    if (os_has_profiles() && counter_replace(&profile_records.state, PROFILE_NEVER, PROFILE_WHOLE))
        sampling_switch(SAMPLING_PROFILE, true);
}
