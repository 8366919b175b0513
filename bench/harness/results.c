#include "results.h"

#include "fields.h"

#include "cli/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 200000 };

struct allocator allocators[MOST_ALLOCATORS];
int allocator_count;
struct row rows[MOST_ROWS];
size_t row_count;

static const char *chosen_group;

static struct run {
    const char *workload;
    const char *figure;
    int allocator;
    unsigned long round;
    double value;
} runs[MOST_RUNS];
static size_t run_count;

int find_allocator(const char *name) {
    for (int index = 0; index < allocator_count; index++) {
        if (strcmp(allocators[index].name, name) == 0) {
            return index;
        }
    }
    return NO_ALLOCATOR;
}

static void take_allocator(char *const *fields) {
    require_room((size_t)allocator_count, MOST_ALLOCATORS, "allocators");
    allocators[allocator_count++] = (struct allocator){
        fields[0], strcmp(fields[0], "control") != 0 && strncmp(fields[0], "shale", 5) != 0};
}

static void take_run(char *const *fields) {
    const int allocator = find_allocator(fields[2]);
    if (allocator != NO_ALLOCATOR) {
        require_room(run_count, MOST_RUNS, "runs");
        runs[run_count++] = (struct run){fields[0], fields[1], allocator,
                                         strtoul(fields[3], NULL, 10), strtod(fields[4], NULL)};
    }
}

/* A time is first divided by the first allocator's in the same round, which takes out the machine's
 * drift, and then scaled back by that allocator's median. */
static void fill_cell(struct row *row, int allocator, const struct run *own, size_t own_count) {
    static double values[MOST_RUNS];
    const bool is_paired = row->is_time && allocator > 0 && !isnan(value_of(row, 0));
    size_t count = 0;
    for (const struct run *run = own; run < own + own_count; run++) {
        if (run->allocator != allocator) {
            continue;
        }
        double scale = strcmp(row->unit, "wall ms") == 0 ? 1000 : 1;
        for (const struct run *first = own; is_paired && first < own + own_count; first++) {
            if (first->allocator == 0 && first->round == run->round) {
                scale = value_of(row, 0) / first->value;
            }
        }
        values[count] = run->value * scale;
        count += !isnan(values[count]);
    }
    struct cell *cell = &row->cells[allocator];
    cell->value = NAN;
    if (count > 0 && !cell->failed) {
        const struct summary summary = summarise(values, count);
        *cell = (struct cell){summary.median, spread_percent(summary), count, false};
    }
}

enum { GROUP, WORKLOAD, FIGURE, UNIT, DESCRIPTION, CATALOGUE_FIELDS };

static void add_result(char *const *fields, const char *figure) {
    static struct run own[MOST_RUNS];
    size_t own_count = 0;
    bool any_failed = false;
    const char *unit = fields[UNIT];
    struct row row = {.workload = fields[WORKLOAD],
                      .figure = figure,
                      .unit = unit,
                      .description = fields[DESCRIPTION],
                      .is_time = strncmp(unit, "CPU ", 4) == 0 || strncmp(unit, "wall ", 5) == 0 ||
                                 strcmp(unit, "ns") == 0,
                      .is_step = strcmp(fields[FIGURE], "*") == 0};
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (strcmp(run->workload, row.workload) != 0) {
            continue;
        }
        if (strcmp(run->figure, "failed") == 0) {
            row.cells[run->allocator].failed = any_failed = true;
        } else if (strcmp(run->figure, figure) == 0) {
            own[own_count++] = *run;
        }
    }
    for (int allocator = 0; allocator < allocator_count; allocator++) {
        fill_cell(&row, allocator, own, own_count);
    }
    if (own_count > 0 || any_failed) {
        require_room(row_count, MOST_ROWS, "figures");
        rows[row_count++] = row;
    }
}

/* The figure "*" stands for all that begin with a number, which rises as a run prints them. */
static void take_catalogue_line(char *const *fields) {
    if (strcmp(fields[GROUP], chosen_group) != 0) {
        return;
    }
    if (strcmp(fields[FIGURE], "*") != 0) {
        add_result(fields, fields[FIGURE]);
        return;
    }
    long last = 0;
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (strtol(run->figure, NULL, 10) > last && strcmp(run->workload, fields[WORKLOAD]) == 0) {
            last = strtol(run->figure, NULL, 10);
            add_result(fields, run->figure);
        }
    }
}

void load_results(const char *group, const char *catalogue, const char *versions,
                  const char *results) {
    chosen_group = group;
    read_fields(versions, 2, take_allocator);
    read_fields(results, 5, take_run);
    read_fields(catalogue, CATALOGUE_FIELDS, take_catalogue_line);
}

bool is_described(const struct row *row) {
    return strcmp(row->description, "-") != 0;
}

double value_of(const struct row *row, int allocator) {
    return allocator != NO_ALLOCATOR ? row->cells[allocator].value : NAN;
}

static int least_among(const struct row *row, bool peers) {
    int best = NO_ALLOCATOR;
    double least = INFINITY;
    for (int index = 1; index < allocator_count; index++) {
        if (allocators[index].is_peer == peers && value_of(row, index) < least) {
            best = index;
            least = value_of(row, index);
        }
    }
    return best;
}

int best_peer(const struct row *row) {
    const int peer = least_among(row, true);
    return peer != NO_ALLOCATOR ? peer : least_among(row, false);
}

double ratio_to_best_peer(const struct row *row, int allocator) {
    const double ratio = value_of(row, allocator) / value_of(row, best_peer(row));
    return isfinite(ratio) && ratio > 0 ? ratio : NAN;
}

const struct row *end_of_workload(const struct row *row) {
    const struct row *end = row;
    while (end < rows + row_count && strcmp(end->workload, row->workload) == 0) {
        end++;
    }
    return end;
}

const char *size_of_step(const struct row *row) {
    static const char *const units[] = {"B", "KiB", "MiB"};
    static char text[32];
    unsigned long size = strtoul(row->figure, NULL, 10);
    size_t unit = 0;
    for (; size >= 1024 && unit < 2; size /= 1024) {
        unit++;
    }
    (void)snprintf(text, sizeof text, "%lu %s", size, units[unit]);
    return text;
}
