/* Heaps that shrink and change shape. Each figure is the memory that the heap holds, over the bytes
 * that are live. The scenarios' own records lie outside the heap and are not counted. */
#include "scenario.h"

#include "held.h"

static double held_over_live(size_t held_at_start, size_t live) {
    return ((double)held_bytes(0) - (double)held_at_start) / (double)live;
}

/* A cache that evicts what was least recently used. Entry 0 is the head of the circular list. */

enum { KEY_BITS = 22, CACHE_BYTES = 128 << 20 };

static struct entry {
    void *value;
    uint32_t size;
    uint32_t newer;
    uint32_t older;
} *entries;

static size_t cached_bytes;

static void unlink_entry(uint32_t key) {
    entries[entries[key].newer].older = entries[key].older;
    entries[entries[key].older].newer = entries[key].newer;
}

static void make_newest(uint32_t key) {
    entries[key].newer = 0;
    entries[key].older = entries[0].older;
    entries[entries[0].older].newer = key;
    entries[0].older = key;
}

static void evict_oldest(void) {
    const uint32_t key = entries[0].newer;
    unlink_entry(key);
    free(entries[key].value);
    entries[key].value = NULL;
    cached_bytes -= entries[key].size;
}

/* Returns the bytes that a miss wrote. Low keys are popular, so some values outlive their phase. */
static size_t look_up(struct random *random, size_t least_size) {
    const size_t keys = (size_t)1 << (KEY_BITS - random_below(random, 10));
    const uint32_t key = 1 + (uint32_t)random_below(random, keys - 1);
    if (entries[key].value) {
        unlink_entry(key);
        make_newest(key);
        return 0;
    }
    const size_t size = random_size(random, TO_256_BYTES) * (least_size / 16);
    while (cached_bytes + size > CACHE_BYTES) {
        evict_oldest();
    }
    entries[key] = (struct entry){.value = allocate_touched(size), .size = (uint32_t)size};
    make_newest(key);
    cached_bytes += size;
    return size;
}

/* In each phase, new values span four doublings, and twice the cache's size is written. */
static double shifting_cache(void) {
    static const size_t least_sizes[] = {64, 512, 2048, 32, 1024, 128};
    entries = allocate_table(sizeof *entries << KEY_BITS);
    const size_t held_at_start = held_bytes(0);
    const size_t phases = COUNT(least_sizes);
    struct random random = {1};
    double sum = 0;
    for (size_t phase = 0; phase < phases; phase++) {
        for (size_t written = 0; written < 2 * (size_t)CACHE_BYTES;) {
            written += look_up(&random, least_sizes[phase]);
        }
        sum += held_over_live(held_at_start, cached_bytes);
    }
    return sum / (double)phases;
}

/* Each thread owns records of 64 to 512 bytes, about 64 MiB of them at first. */

enum { OWNERS = 4, RECORDS = 230000, KEPT_RECORDS = RECORDS / 5 };

static struct record {
    void *block;
    size_t size;
} *records;

static struct record make_record(struct random *random) {
    const size_t size = 64 + random_below(random, 449);
    return (struct record){allocate_touched(size), size};
}

static void shrink_and_turn_over(void *argument) {
    const struct worker *worker = argument;
    struct random random = worker->random;
    struct record *own = records + (worker - workers) * RECORDS;
    for (size_t index = 0; index < RECORDS; index++) {
        own[index] = make_record(&random);
    }
    semaphore_post(&reported);
    semaphore_wait(&started);
    for (size_t count = RECORDS; count > KEPT_RECORDS; count--) {
        struct record *victim = &own[random_below(&random, count)];
        free(victim->block);
        *victim = own[count - 1];
    }
    for (int tick = 0; tick < 100; tick++) {
        for (size_t step = 0; step < KEPT_RECORDS / 5; step++) {
            struct record *victim = &own[random_below(&random, KEPT_RECORDS)];
            free(victim->block);
            *victim = make_record(&random);
        }
        sleep_milliseconds(100);
    }
    report_and_park();
}

static double shrunk_records(void) {
    records = allocate_table(sizeof *records * OWNERS * RECORDS);
    const size_t held_at_start = held_bytes(0);
    for (size_t owner = 0; owner < OWNERS; owner++) {
        start_worker(owner, shrink_and_turn_over);
    }
    await_reports(OWNERS);
    for (size_t owner = 0; owner < OWNERS; owner++) {
        semaphore_post(&started);
    }
    await_reports(OWNERS);
    size_t live = 0;
    for (size_t index = 0; index < OWNERS * KEPT_RECORDS; index++) {
        live += records[index / KEPT_RECORDS * RECORDS + index % KEPT_RECORDS].size;
    }
    return held_over_live(held_at_start, live);
}

/* A page or a buffer with a header: 32 MiB of each size. */
static double just_over_powers(void) {
    const size_t held_at_start = held_bytes(0);
    size_t live = 0;
    for (size_t power = 512; power <= 64 * KIB; power *= 2) {
        for (size_t count = 32 * MIB / power; count > 0; count--) {
            struct link *block = allocate_touched(power + 24);
            block->next = workers[0].chain;
            workers[0].chain = block;
            live += power + 24;
        }
    }
    return held_over_live(held_at_start, live);
}

static const struct scenario scenarios[] = {
    {"shifting-cache", shifting_cache, "÷ live", "-", "LRU cache, six phases of value sizes"},
    {"shrunk-records", shrunk_records, "÷ live", "-", "Records shrink to a fifth, then turn over"},
    {"just-over", just_over_powers, "÷ live", "-", "Blocks 24 bytes over a power of two"},
};

int main(int argc, char **argv) {
    return choose_scenario(argc, argv, scenarios, COUNT(scenarios));
}
