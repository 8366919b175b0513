#include "results.h"

#include "fields.h"

#include "cli/message.h"
#include "cli/summary.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 200000 };

struct allocator allocators[MOST_ALLOCATORS];
int allocator_count;
struct workload workloads[MOST_WORKLOADS];
size_t workload_count;

static struct run {
    const struct workload *workload;
    int allocator;
    uint64_t round;
    double values[QUANTITY_COUNT];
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

const struct workload *find_workload(const char *name) {
    for (size_t index = 0; index < workload_count; index++) {
        if (strcmp(workloads[index].name, name) == 0) {
            return &workloads[index];
        }
    }
    return NULL;
}

static void take_workload(char *const *fields) {
    require_room(workload_count, MOST_WORKLOADS, "workloads");
    workloads[workload_count++] = (struct workload){
        .group = fields[0],
        .name = fields[1],
        .unit = fields[2],
        .bound = fields[3],
        .description = fields[4],
        .is_timed = strncmp(fields[2], "CPU ", 4) == 0 || strncmp(fields[2], "wall ", 5) == 0};
}

static void take_allocator(char *const *fields) {
    require_room((size_t)allocator_count, MOST_ALLOCATORS, "allocators");
    const enum role other = strcmp(fields[0], "control") == 0 ? CONTROL : PEER;
    allocators[allocator_count++] =
        (struct allocator){.name = fields[0],
                           .version = fields[1],
                           .role = strncmp(fields[0], "shale", 5) == 0 ? SHALE : other};
}

static void take_run(char *const *fields) {
    enum { WORKLOAD, ROUND, ALLOCATOR, WALL, CPU, PEAK, FIGURE };
    const struct workload *found = find_workload(fields[WORKLOAD]);
    const int allocator = find_allocator(fields[ALLOCATOR]);
    if (!found || allocator == NO_ALLOCATOR) {
        fail(EXIT_FAILURE, "the results name an unknown workload or allocator: %s on %s",
             fields[WORKLOAD], fields[ALLOCATOR]);
    }
    struct workload *workload = &workloads[found - workloads];
    workload->was_run = true;
    if (strcmp(fields[WALL], "failed") == 0) {
        workload->cells[allocator][COST].failed = true;
        workload->cells[allocator][PEAK_RSS].failed = true;
        return;
    }
    const int time_field = strcmp(workload->unit, "CPU s") == 0 ? CPU : WALL;
    const double scale = strcmp(workload->unit, "wall ms") == 0 ? 1000 : 1;
    require_room(run_count, MOST_RUNS, "runs");
    runs[run_count++] = (struct run){
        .workload = workload,
        .allocator = allocator,
        .round = strtoull(fields[ROUND], NULL, 10),
        .values = {[COST] = scale * strtod(fields[workload->is_timed ? time_field : FIGURE], NULL),
                   [PEAK_RSS] = strtod(fields[PEAK], NULL) / (1024 * 1024)}};
}

/* The allocator that took part in most rounds, which in pairs is the one that met all others. */
static int choose_reference(const struct workload *workload) {
    size_t counts[MOST_ALLOCATORS] = {0};
    for (const struct run *run = runs; run < runs + run_count; run++) {
        counts[run->allocator] +=
            run->workload == workload && !workload->cells[run->allocator][COST].failed;
    }
    int most = 0;
    for (int index = 1; index < allocator_count; index++) {
        most = counts[index] > counts[most] ? index : most;
    }
    return most;
}

static double value_in_round(const struct run *beside, int allocator) {
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (run->round == beside->round && run->workload == beside->workload &&
            run->allocator == allocator) {
            return run->values[COST];
        }
    }
    return NAN;
}

/* With a reference, each time is first divided by the reference's in the same round, which takes
 * out the machine's drift, and then scaled back to seconds by the reference's median. */
static void fill_cell(struct workload *workload, int allocator, enum quantity quantity,
                      int reference) {
    static double values[MOST_RUNS];
    size_t count = 0;
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (run->workload != workload || run->allocator != allocator) {
            continue;
        }
        values[count] = run->values[quantity];
        if (reference != NO_ALLOCATOR) {
            values[count] *= value_of(workload, reference, COST) / value_in_round(run, reference);
        }
        count += !isnan(values[count]);
    }
    struct cell *cell = &workload->cells[allocator][quantity];
    cell->value = NAN;
    if (count > 0 && !cell->failed) {
        const struct summary summary = summarise(values, count);
        *cell = (struct cell){summary.median, spread_percent(summary), count, false};
    }
}

void load_results(const char *catalogue, const char *versions, const char *results) {
    read_fields(catalogue, 5, take_workload);
    read_fields(versions, 2, take_allocator);
    read_fields(results, 7, take_run);
    for (struct workload *workload = workloads; workload < workloads + workload_count; workload++) {
        const int reference = choose_reference(workload);
        fill_cell(workload, reference, COST, NO_ALLOCATOR);
        for (int index = 0; index < allocator_count; index++) {
            const bool is_paired = workload->is_timed && index != reference;
            fill_cell(workload, index, COST, is_paired ? reference : NO_ALLOCATOR);
            fill_cell(workload, index, PEAK_RSS, NO_ALLOCATOR);
        }
    }
}

double value_of(const struct workload *workload, int allocator, enum quantity quantity) {
    return workload && allocator != NO_ALLOCATOR ? workload->cells[allocator][quantity].value : NAN;
}

int best_peer(const struct workload *workload, enum quantity quantity) {
    int best = NO_ALLOCATOR;
    double least = INFINITY;
    for (int index = 0; index < allocator_count; index++) {
        if (allocators[index].role == PEER && value_of(workload, index, quantity) < least) {
            best = index;
            least = value_of(workload, index, quantity);
        }
    }
    return best;
}

double ratio_to_best_peer(const struct workload *workload, int allocator, enum quantity quantity) {
    return value_of(workload, allocator, quantity) /
           value_of(workload, best_peer(workload, quantity), quantity);
}

double mean_ratio(const char *group, const char *except, int allocator, enum quantity quantity) {
    double sum = 0;
    double count = 0;
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        if (each->was_run && strcmp(each->group, group) == 0 && strcmp(each->name, except) != 0) {
            sum += log(ratio_to_best_peer(each, allocator, quantity));
            count++;
        }
    }
    return count > 0 ? exp(sum / count) : NAN;
}
