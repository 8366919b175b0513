/* Waits for trials, and meanwhile samples what they hold. */
#ifndef BENCH_WATCH_H
#define BENCH_WATCH_H

#include "cli/measure.h"

/* What is known of a trial beyond its own figures. */
struct watch {
    bool is_sampled; /* Set by the caller. */
    size_t most_held;
    size_t most_in_files;
    long page_faults;
};

/* As await_trial. `watches` runs parallel to `trials`. */
struct trial *await_watched(struct trial *trials, struct watch *watches, size_t count);

/* In bytes, or 0 if the trial ended before the first sample. */
double peak_held(const struct trial *trial, const struct watch *watch);

#endif
