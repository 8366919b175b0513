/* The raw results of one group, boiled down to a cell for each figure and allocator. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <stdbool.h>
#include <stddef.h>

enum { MOST_ALLOCATORS = 32, MOST_ROWS = 512, NO_ALLOCATOR = -1 };

struct allocator {
    const char *name;
    bool is_peer; /* Not if it is named "control", or its name begins with "shale". */
};

struct cell {
    double value; /* NAN if it was not measured, or failed. */
    double spread_percent;
    size_t rounds;
    bool failed;
};

/* One figure of one workload. */
struct row {
    const char *workload;
    const char *figure;
    const char *unit;
    const char *description; /* "-" for a row that only counts towards a mean. */
    bool is_time;
    bool is_step; /* One of a numbered series: a size of the map, or a moment of a server. */
    struct cell cells[MOST_ALLOCATORS];
};

/* The first allocator is the subject of every ratio. Rows are in the catalogue's order. */
extern struct allocator allocators[MOST_ALLOCATORS];
extern int allocator_count;
extern struct row rows[MOST_ROWS];
extern size_t row_count;

void load_results(const char *group, const char *catalogue, const char *versions,
                  const char *results);

int find_allocator(const char *name);
bool is_described(const struct row *row);

/* The peer with the least figure. Among Shales alone, the least but for the first. */
int best_peer(const struct row *row);

/* These give NAN where something was not measured. */
double value_of(const struct row *row, int allocator);
double ratio_to_best_peer(const struct row *row, int allocator);

/* Where the rows of this row's workload end. */
const struct row *end_of_workload(const struct row *row);

/* A figure of the size map as "64 B" or "2 MiB". The text lasts until the next call. */
const char *size_of_step(const struct row *row);

#endif
