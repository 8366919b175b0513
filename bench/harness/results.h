/* The raw results, boiled down to one cell for each workload, allocator and quantity. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <stdbool.h>
#include <stddef.h>

enum { MOST_ALLOCATORS = 48, MOST_WORKLOADS = 64, NO_ALLOCATOR = -1 };

/* COST is a workload's main figure: its time, or else the figure that it printed. */
enum quantity { COST, PEAK_RSS, QUANTITY_COUNT };

/* Names that begin with "shale" are Shale; "control" repeats the first allocator. */
enum role { SHALE, CONTROL, PEER };

struct allocator {
    const char *name;
    const char *version;
    enum role role;
};

struct cell {
    double value; /* NAN if it was not measured, or failed. */
    double spread_percent;
    size_t rounds;
    bool failed;
};

struct workload {
    const char *group;
    const char *name;
    const char *unit; /* "CPU s", "wall s" or "wall ms" if timed, else that of its figure. */
    const char *bound;
    const char *description;
    bool is_timed;
    bool was_run;
    struct cell cells[MOST_ALLOCATORS][QUANTITY_COUNT];
};

extern struct allocator allocators[MOST_ALLOCATORS];
extern int allocator_count;
extern struct workload workloads[MOST_WORKLOADS];
extern size_t workload_count;

void load_results(const char *catalogue, const char *versions, const char *results);

int find_allocator(const char *name);
const struct workload *find_workload(const char *name);

/* These three give NAN where something was not measured. */
double value_of(const struct workload *workload, int allocator, enum quantity quantity);
double ratio_to_best_peer(const struct workload *workload, int allocator, enum quantity quantity);
/* The geometric mean of that ratio over the group's workloads that were run, bar `except`. */
double mean_ratio(const char *group, const char *except, int allocator, enum quantity quantity);

int best_peer(const struct workload *workload, enum quantity quantity);

/* What any allocator does to it is reported, but counts towards no target. */
#define UNBOUNDED_WORKLOAD "sharing-passive"

#endif
