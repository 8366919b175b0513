/* Turns raw results into Markdown or SVG: bench_report tables|chart CATALOGUE VERSIONS RESULTS. */
#include "report.h"

#include "results.h"
#include "table.h"

#include "cli/command.h"
#include "cli/message.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct group {
    const char *name;
    const char *title;
    bool has_means;
} groups[] = {
    {"link", "The ThinLTO link", false},
    {"real", "Real programs", true},
    {"small", "Small benchmarks", true},
    {"startup", "Process start-up", false},
    {"memory", "Memory scenarios", false},
    {"growth", "Time per operation as the heap and the threads grow", false},
    {"instructions", "Instructions", false},
};

static bool is_in(const struct workload *workload, const struct group *group) {
    return workload->was_run && (!group || strcmp(workload->group, group->name) == 0);
}

/* With no group, whether the allocator ran anything. */
static bool took_part(int allocator, const struct group *group) {
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        const struct cell *cell = &each->cells[allocator][COST];
        if (is_in(each, group) && (cell->failed || cell->rounds > 0)) {
            return true;
        }
    }
    return false;
}

static int decimals_for(double value, bool is_time) {
    if (is_time) {
        return value < 10 ? 3 : 2;
    }
    if (fabs(value) < 1) {
        return 2;
    }
    return value < 100 ? 1 : 0;
}

static bool is_least(const struct workload *workload, int allocator, enum quantity quantity) {
    for (int other = 0; other < allocator_count; other++) {
        if (allocators[other].role != CONTROL &&
            value_of(workload, other, quantity) < value_of(workload, allocator, quantity)) {
            return false;
        }
    }
    return allocators[allocator].role != CONTROL;
}

static void add_figure(const struct workload *workload, int allocator, enum quantity quantity) {
    const struct cell *cell = &workload->cells[allocator][quantity];
    if (isnan(cell->value)) {
        add_cell("%s", cell->failed ? "failed" : "");
        return;
    }
    const char *bold = is_least(workload, allocator, quantity) ? "**" : "";
    const int decimals = decimals_for(cell->value, workload->is_timed && quantity == COST);
    if (cell->rounds > 1) {
        add_cell("%s%.*f%s ±%.*f%%", bold, decimals, cell->value, bold,
                 cell->spread_percent < 10 ? 1 : 0, cell->spread_percent);
    } else {
        add_cell("%s%.*f%s", bold, decimals, cell->value, bold);
    }
}

static void add_ratio(double ratio) {
    if (isfinite(ratio)) {
        add_cell("%.3f", ratio);
    } else {
        add_cell("%s", "");
    }
}

static void add_workload(const struct workload *workload, enum quantity quantity,
                         const struct group *group, int subject) {
    add_row();
    add_cell("%s", quantity == COST ? workload->description : "");
    add_cell("%s", quantity == COST ? workload->unit : "peak MiB");
    if (strcmp(workload->bound, "-") != 0) {
        add_cell("%s", workload->bound);
    } else {
        add_ratio(ratio_to_best_peer(workload, subject, quantity));
    }
    for (int index = 0; index < allocator_count; index++) {
        if (took_part(index, group)) {
            add_figure(workload, index, quantity);
        }
    }
}

static void add_means(const struct group *group, enum quantity quantity, int subject) {
    add_row();
    add_cell("%s", quantity == COST ? "Geometric mean of all, ÷ the best peer of each" : "");
    add_cell("%s", quantity == COST ? "time" : "peak");
    add_ratio(mean_ratio(group->name, "", subject, quantity));
    for (int index = 0; index < allocator_count; index++) {
        if (took_part(index, group)) {
            add_ratio(mean_ratio(group->name, "", index, quantity));
        }
    }
}

static void add_heading(const struct group *group, int subject) {
    add_row();
    add_cell("Workload");
    add_cell("Unit");
    if (strcmp(group->name, "memory") == 0) {
        add_cell("Bound");
    } else {
        add_cell("%s ÷ best peer", allocators[subject].name);
    }
    for (int index = 0; index < allocator_count; index++) {
        if (took_part(index, group)) {
            add_cell("%s", allocators[index].name);
        }
    }
}

static void print_rounds(const struct group *group) {
    size_t fewest = (size_t)-1;
    size_t most = 0;
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        for (int index = 0; is_in(each, group) && index < allocator_count; index++) {
            const size_t rounds = each->cells[index][COST].rounds;
            fewest = rounds > 0 && rounds < fewest ? rounds : fewest;
            most = rounds > most ? rounds : most;
        }
    }
    if (fewest < most) {
        printf("Rounds: %zu to %zu.\n\n", fewest, most);
    } else {
        printf("Rounds: %zu.\n\n", most);
    }
}

static void print_group(const struct group *group) {
    int subject = 0;
    while (subject < allocator_count && !took_part(subject, group)) {
        subject++;
    }
    if (subject == allocator_count) {
        return;
    }
    printf("### %s\n\n", group->title);
    add_heading(group, subject);
    size_t count = 0;
    for (const struct workload *each = workloads; each < workloads + workload_count; each++) {
        if (is_in(each, group)) {
            count++;
            add_workload(each, COST, group, subject);
            if (each->is_timed) {
                add_workload(each, PEAK_RSS, group, subject);
            }
        }
    }
    if (group->has_means && count > 1) {
        add_means(group, COST, subject);
        add_means(group, PEAK_RSS, subject);
    }
    print_table(2);
    print_rounds(group);
}

static void print_tables(void) {
    add_row();
    add_cell("Allocator");
    add_cell("Version");
    for (int index = 0; index < allocator_count; index++) {
        if (took_part(index, NULL)) {
            add_row();
            add_cell("%s", allocators[index].name);
            add_cell("%s", allocators[index].version);
        }
    }
    print_table(2);
    puts("Figures are medians, and the least of each row is bold. ± is half the width of the\n"
         "median's 95% confidence interval; below nine rounds, half the range. Times are taken\n"
         "relative to the first allocator's in the same round, so its ± shows the machine's drift\n"
         "and the others' shows what is left. CPU times come from runs that share one core, and\n"
         "wall times from runs that take turns. The control shows each method's own noise.\n");
    for (size_t index = 0; index < sizeof groups / sizeof groups[0]; index++) {
        print_group(&groups[index]);
    }
    print_targets();
}

int main(int argc, char **argv) {
    const bool wants_chart = argc == 5 && strcmp(argv[1], "chart") == 0;
    if (!wants_chart && (argc != 5 || strcmp(argv[1], "tables") != 0)) {
        fail(EXIT_USAGE, "usage: bench_report tables|chart CATALOGUE VERSIONS RESULTS");
    }
    load_results(argv[2], argv[3], argv[4]);
    if (wants_chart) {
        print_chart();
    } else {
        print_tables();
    }
    return fflush(stdout) == 0 ? 0 : 1;
}
