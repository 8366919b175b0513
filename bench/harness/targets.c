/* The figures in which Shale's targets are stated, for each build or setting of Shale. */
#include "report.h"
#include "results.h"
#include "table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct target {
    const char *description;
    double bound; /* NAN for a figure that is only reported. */
    double (*figure)(const struct target *target, int allocator);
    const char *subject; /* A workload or a group. */
    enum quantity quantity;
    const char *other; /* An allocator or a workload to compare with. */
};

static double over_best(const struct target *target, int allocator) {
    return ratio_to_best_peer(find_workload(target->subject), allocator, target->quantity);
}

static double over_allocator(const struct target *target, int allocator) {
    const struct workload *workload = find_workload(target->subject);
    return value_of(workload, allocator, COST) /
           value_of(workload, find_allocator(target->other), COST);
}

static double minus_allocator(const struct target *target, int allocator) {
    const struct workload *workload = find_workload(target->subject);
    return value_of(workload, allocator, COST) -
           value_of(workload, find_allocator(target->other), COST);
}

static double over_workload(const struct target *target, int allocator) {
    return value_of(find_workload(target->subject), allocator, COST) /
           value_of(find_workload(target->other), allocator, COST);
}

/* What a mode costs is a figure of Shale's default settings alone. */
static double cost_of_mode(const struct target *target, int allocator) {
    return allocator == find_allocator("shale") ? 1 / over_allocator(target, allocator) : NAN;
}

/* A target that spans a group is judged only once the allocator has run all of the group. */
static bool ran_all(const char *group, int allocator) {
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        if (strcmp(each->group, group) == 0 && isnan(value_of(each, allocator, COST))) {
            return false;
        }
    }
    return true;
}

static double mean(const struct target *target, int allocator) {
    return ran_all(target->subject, allocator)
               ? mean_ratio(target->subject, UNBOUNDED_WORKLOAD, allocator, target->quantity)
               : NAN;
}

static double worst(const struct target *target, int allocator) {
    double greatest = NAN;
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        if (strcmp(each->group, target->subject) == 0 &&
            strcmp(each->name, UNBOUNDED_WORKLOAD) != 0) {
            greatest = fmax(greatest, ratio_to_best_peer(each, allocator, target->quantity));
        }
    }
    return ran_all(target->subject, allocator) ? greatest : NAN;
}

/* One broken bound is a miss, however many scenarios were run. */
static double bounds_broken(const struct target *target, int allocator) {
    double broken = 0;
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        broken += strcmp(each->group, target->subject) == 0 &&
                  (each->cells[allocator][COST].failed ||
                   value_of(each, allocator, COST) > strtod(each->bound, NULL));
    }
    return broken > 0 || ran_all(target->subject, allocator) ? broken : NAN;
}

static const struct target targets[] = {
    {"Link on a shared core: CPU time ÷ fastest peer", 0.96, over_best, "link-1", COST, NULL},
    {"Link, 2 jobs: wall time ÷ fastest peer", 1, over_best, "link-2", COST, NULL},
    {"Link, 2 jobs: peak RSS ÷ leanest peer", 1, over_best, "link-2", PEAK_RSS, NULL},
    {"Link, 16 jobs: wall time ÷ fastest peer", 1, over_best, "link-16", COST, NULL},
    {"Link, 16 jobs: peak RSS ÷ leanest peer", 1, over_best, "link-16", PEAK_RSS, NULL},
    {"Link: CPU time profiled ÷ plain", 1.05, cost_of_mode, "link-1", COST, "shale-profile"},
    {"Link: CPU time hardened ÷ plain", NAN, cost_of_mode, "link-1", COST, "shale-harden"},
    {"Real programs: mean time ÷ fastest peer of each", 0.98, mean, "real", COST, NULL},
    {"Real programs: mean peak RSS ÷ leanest peer of each", 1.02, mean, "real", PEAK_RSS, NULL},
    {"Small, bar passive sharing: mean time ÷ fastest peer of each", 1, mean, "small", COST, NULL},
    {"The same: the worst of them", 1.15, worst, "small", COST, NULL},
    {"The same: mean peak RSS ÷ leanest peer of each", 1.1, mean, "small", PEAK_RSS, NULL},
    {"Passive false sharing: time ÷ fastest peer", NAN, over_best, UNBOUNDED_WORKLOAD, COST, NULL},
    {"5 to 25 MiB buffers: time ÷ mimalloc", 1, over_allocator, "buffers-5-25", COST, "mimalloc"},
    {"Start-up: ms more than glibc", 0.2, minus_allocator, "startup", COST, "glibc"},
    {"Memory scenarios over their bound", 0, bounds_broken, "memory", COST, NULL},
    {"Time per operation: 10 GiB ÷ 100 MiB", NAN, over_workload, "heap-10g", COST, "heap-100m"},
    {"Time per operation: 1,000 ÷ 100 threads", NAN, over_workload, "threads-1000", COST,
     "threads-100"},
    {"Instructions in a pair ÷ rpmalloc", 1, over_allocator, "instructions", COST, "rpmalloc"},
};

static const struct target *const targets_end = targets + sizeof targets / sizeof targets[0];

/* The modes have rows of their own, and are held to no other target. */
static bool has_column(int allocator) {
    bool has_figure = false;
    for (const struct target *target = targets; target < targets_end; target++) {
        if (target->figure == cost_of_mode && allocator == find_allocator(target->other)) {
            return false;
        }
        has_figure |= !isnan(target->figure(target, allocator));
    }
    return has_figure && allocators[allocator].role == SHALE;
}

static void add_target(const struct target *target, const int *columns, size_t count) {
    bool has_figure = false;
    for (size_t column = 0; column < count; column++) {
        has_figure |= !isnan(target->figure(target, columns[column]));
    }
    if (!has_figure) {
        return;
    }
    const bool is_count = target->figure == bounds_broken;
    add_row();
    add_cell("%s", target->description);
    if (isnan(target->bound)) {
        add_cell("%s", "");
    } else {
        add_cell("%.*f", is_count ? 0 : 2, target->bound);
    }
    for (size_t column = 0; column < count; column++) {
        const double figure = target->figure(target, columns[column]);
        if (isnan(figure)) {
            add_cell("%s", "");
        } else {
            add_cell("%s%.*f", figure > target->bound ? "missed: " : "", is_count ? 0 : 3, figure);
        }
    }
}

void print_targets(void) {
    int columns[MOST_ALLOCATORS];
    size_t count = 0;
    for (int index = 0; index < allocator_count; index++) {
        if (has_column(index)) {
            columns[count++] = index;
        }
    }
    if (count == 0) {
        return;
    }
    puts("### Targets\n");
    add_row();
    add_cell("Figure (means are geometric)");
    add_cell("At most");
    for (size_t column = 0; column < count; column++) {
        add_cell("%s", allocators[columns[column]].name);
    }
    for (const struct target *target = targets; target < targets_end; target++) {
        add_target(target, columns, count);
    }
    print_table(1);
}
