/* The memory scenarios. Each figure is for the whole process, and is held memory unless the
 * description says otherwise. */
#include "scenario.h"

#ifndef _WIN32
#include "held.h"
#endif

static double mebibytes(uint64_t bytes) {
    return (double)bytes / (double)MIB;
}

static double held(void) {
#ifdef _WIN32
    return mebibytes(memory_figures().resident);
#else
    return mebibytes(held_bytes(0));
#endif
}

/* The kernel records only the peak of RSS, so a scenario also calls this whenever its heap is at
 * its fullest. The peak of RSS, less the pages of files, catches what lasts only within a call. */
static double peak_held(void) {
    static double peak;
    const struct memory_figures figures = memory_figures();
    const double recorded =
        mebibytes(figures.peak_resident) - mebibytes(figures.resident - figures.anonymous);
    const double now = held();
    peak = recorded > peak ? recorded : peak;
    peak = now > peak ? now : peak;
    return peak;
}

static double address_space(void) {
    workers[0].chain = allocate(16);
    return mebibytes(memory_figures().reserved);
}

static double small_heap(void) {
    struct random random = {1};
    workers[0].chain = fill(64 * KIB, &random, TO_1_KIB);
    return held();
}

static void churn_and_keep(void *argument) {
    struct worker *worker = argument;
    release(fill(MIB, &worker->random, TO_32_KIB), 0);
    worker->chain = fill(64 * KIB, &worker->random, TO_32_KIB);
    report_and_park();
}

static void park_threads(void) {
    for (size_t index = 0; index < 256; index++) {
        start_worker(index, churn_and_keep);
    }
    await_reports(256);
}

static double parked_held(void) {
    park_threads();
    return held();
}

static double parked_committed(void) {
    park_threads();
    return mebibytes(memory_figures().committed);
}

static void use_twenty_blocks(void *argument) {
    struct worker *worker = argument;
    void *blocks[20];
    for (size_t index = 0; index < COUNT(blocks); index++) {
        blocks[index] = allocate_touched(random_size(&worker->random, TO_1_KIB));
    }
    free_all(blocks, COUNT(blocks));
    report_and_park();
}

static double light_threads(void) {
    for (size_t index = 0; index < 4000; index++) {
        start_worker(index, use_twenty_blocks);
        await_reports(1);
    }
    return held();
}

static void fill_and_free(void *argument) {
    struct worker *worker = argument;
    struct link *chain = fill(128 * MIB, &worker->random, TO_8_KIB);
    peak_held();
    release(chain, 0);
    report_and_park();
}

static void fill_and_hand_over(void *argument) {
    struct worker *worker = argument;
    worker->chain = fill(128 * MIB, &worker->random, TO_8_KIB);
    report_and_park();
}

static double peak_of_turns(void (*job)(void *)) {
    for (size_t index = 0; index < 8; index++) {
        start_worker(index, job);
        await_reports(1);
        peak_held();
        release(workers[index].chain, 0);
    }
    return peak_held();
}

static double turns(void) {
    return peak_of_turns(fill_and_free);
}

static double producers(void) {
    return peak_of_turns(fill_and_hand_over);
}

static double live(void) {
    struct random random = {1};
    workers[0].chain = fill(512 * MIB, &random, TO_16_KIB);
    return peak_held();
}

/* Three seconds with a few short-lived small blocks in every hundredth of a second. */
static void stay_lightly_busy(struct random *random) {
    for (int tick = 0; tick < 300; tick++) {
        release(fill(16 * KIB, random, TO_1_KIB), 0);
        sleep_milliseconds(10);
    }
}

static double freed_idle(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_8_KIB), 0);
    sleep_milliseconds(3000);
    return held();
}

static double freed_busy(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_8_KIB), 0);
    stay_lightly_busy(&random);
    return held();
}

static double survivors(void) {
    struct random random = {1};
    release(fill(512 * MIB, &random, TO_2_KIB), 200);
    stay_lightly_busy(&random);
    return held();
}

/* Survivors give the kernel its best excuse to collapse released memory into huge pages. */
static double minute_later(void) {
    const double before = survivors();
    sleep_milliseconds(60000);
    return held() - before;
}

static double grown_buffer(void) {
    size_t size = 4 * KIB;
    void *buffer = allocate_touched(size);
    while (size < 512 * MIB) {
        const size_t next = size + size / 8 < 512 * MIB ? size + size / 8 : 512 * MIB;
        buffer = grow_touched(buffer, size, next);
        size = next;
        peak_held();
    }
    free(buffer);
    return peak_held();
}

static double grown_in_turn(void) {
    for (int round = 0; round < 3; round++) {
        void *buffers[4] = {0};
        for (size_t size = 0, next = 4 * KIB; size < 60 * MIB; size = next, next += next / 8) {
            next = next < 60 * MIB ? next : 60 * MIB;
            for (size_t index = 0; index < COUNT(buffers); index++) {
                buffers[index] = grow_touched(buffers[index], size, next);
            }
            peak_held();
        }
        free_all(buffers, COUNT(buffers));
    }
    return peak_held();
}

static const struct scenario scenarios[] = {
    {"address-space", address_space, "MiB", "24", "Address space after the first malloc"},
    {"small-heap", small_heap, "MiB", "0.4", "64 KiB live"},
    {"parked-rss", parked_held, "MiB", "64", "256 threads churn 1 MiB, keep 64 KiB and park"},
    {"parked-commit", parked_committed, "MiB", "110", "The same: committed, 32 of it stacks"},
    {"light-threads", light_threads, "MiB", "64",
     "4,000 threads allocate and free 20 blocks, and park"},
    {"turns", turns, "MiB", "160", "8 threads in turn fill and free 128 MiB: peak"},
    {"producers", producers, "MiB", "145", "The same, but another thread frees it: peak"},
    {"live", live, "MiB", "545", "512 MiB live: peak"},
    {"freed-idle", freed_idle, "MiB", "24", "512 MiB freed, then 3 s idle"},
    {"freed-busy", freed_busy, "MiB", "24", "512 MiB freed, then 3 s lightly busy"},
    {"survivors", survivors, "MiB", "64", "The same, but 1 block in 200 survives"},
    {"minute-later", minute_later, "MiB", "0", "The same: gained in the next idle minute"},
    {"grown-buffer", grown_buffer, "MiB", "520", "One buffer grown by eighths to 512 MiB: peak"},
    {"grown-in-turn", grown_in_turn, "MiB", "280", "Four grown in turn to 60 MiB, thrice: peak"},
};

int main(int argc, char **argv) {
    return choose_scenario(argc, argv, scenarios, COUNT(scenarios));
}
