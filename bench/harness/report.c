/* Turns one group's raw results into Markdown or SVG. Prints nothing if it has none.
 *
 *   bench_report narrow|wide|picture GROUP CATALOGUE VERSIONS RESULTS
 *
 * A narrow table has Shale, the best peer and glibc. A wide one has every figure and allocator. */
#include "pictures.h"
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
    void (*draw)(const char *title);
    bool has_mean_time;
    const char *averaged_figure; /* A figure of memory that gets a mean, or null. */
} groups[] = {
    {"link", "The ThinLTO link", draw_dots, false, NULL},
    {"real", "Real programs", draw_dots, true, "peak"},
    {"servers", "Servers", draw_timelines, false, "held"},
    {"memory", "Memory scenarios", draw_dots, false, NULL},
    {"aged", "Aged heaps", draw_dots, false, NULL},
    {"map", "The size map", draw_heat_map, true, NULL},
    {"small", "Small benchmarks", draw_dots, true, "peak"},
    {"latency", "Latency", draw_dots, false, NULL},
    {"growth", "Growth", draw_dots, false, NULL},
    {"fixed", "Fixed costs", draw_dots, false, NULL},
};

/* About three digits, and no exponent. */
static const char *figure_of(const struct row *row, int allocator) {
    const double value = value_of(row, allocator);
    if (isnan(value)) {
        return allocator != NO_ALLOCATOR && row->cells[allocator].failed ? "failed" : "";
    }
    if (strcmp(row->unit, "calls") == 0 || strcmp(row->unit, "faults") == 0) {
        return format_text("%.0f", value);
    }
    const double size = fabs(value);
    const int decimals = (row->is_time && size < 0.9995) + (size < 9.995) + (size < 99.95);
    return format_text("%.*f", decimals, value);
}

static void add_ratio(double ratio) {
    add_cell("%s", isnan(ratio) ? "" : format_text("%.*f", ratio < 2 ? 3 : 1, ratio));
}

/* The geometric mean of the ratios of one figure, or of all times if `figure` is null. */
static double mean_ratio(const char *figure, int allocator) {
    double sum = 0;
    double count = 0;
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (figure ? strcmp(row->figure, figure) == 0 : row->is_time) {
            sum += log(ratio_to_best_peer(row, allocator));
            count++;
        }
    }
    return count > 1 ? exp(sum / count) : NAN;
}

static void add_comparison(const struct row *row, const char *label, int subject, int rival) {
    const double ratio = value_of(row, subject) / value_of(row, rival);
    add_row();
    add_cell("%s", label);
    add_cell("%s", row->unit);
    add_cell("%s", figure_of(row, subject));
    add_cell("%s %s", figure_of(row, rival), rival == NO_ALLOCATOR ? "" : allocators[rival].name);
    add_cell("%s", subject == 0 ? figure_of(row, find_allocator("glibc")) : "");
    add_ratio(isfinite(ratio) ? ratio : NAN);
}

/* Shale's other modes, and the control, are compared with Shale itself. */
static void add_narrow_rows(const struct row *row) {
    add_comparison(row, row->description, 0, best_peer(row));
    for (int index = 1; row->is_time && index < allocator_count; index++) {
        if (!allocators[index].is_peer && row->cells[index].rounds > 0) {
            add_comparison(row, format_text("The same, as `%s`", allocators[index].name), index, 0);
        }
    }
}

static void add_worst_size(const struct row *first) {
    const struct row *worst = first;
    for (const struct row *row = first; row < end_of_workload(first); row++) {
        worst = ratio_to_best_peer(row, 0) > ratio_to_best_peer(worst, 0) ? row : worst;
    }
    add_comparison(worst,
                   format_text("%s, at its worst: %s", worst->description, size_of_step(worst)), 0,
                   best_peer(worst));
}

static void add_narrow_mean(const char *figure) {
    if (!isnan(mean_ratio(figure, 0))) {
        add_row();
        add_cell("**Geometric mean**");
        add_cell("%s", figure ? "memory" : "time");
        for (int column = 0; column < 3; column++) {
            add_cell("%s", "");
        }
        add_cell("**%.3f**", mean_ratio(figure, 0));
    }
}

static void add_narrow_table(void) {
    static const char *const headings[] = {"Workload",  "Unit",  "Shale",
                                           "Best peer", "glibc", "Ratio"};
    add_row();
    for (size_t column = 0; column < sizeof headings / sizeof *headings; column++) {
        add_cell("%s", headings[column]);
    }
    for (const struct row *row = rows; row < rows + row_count;) {
        if (is_described(row)) {
            (row->is_step ? add_worst_size : add_narrow_rows)(row);
        }
        row = row->is_step ? end_of_workload(row) : row + 1;
    }
}

static bool took_part(int allocator) {
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (row->cells[allocator].failed || row->cells[allocator].rounds > 0) {
            return true;
        }
    }
    return false;
}

static void add_wide_row(const struct row *row) {
    add_row();
    add_cell("%s %s", row->workload, row->is_step ? size_of_step(row) : row->figure);
    add_cell("%s", row->unit);
    add_ratio(ratio_to_best_peer(row, 0));
    for (int index = 0; index < allocator_count; index++) {
        const struct cell *cell = &row->cells[index];
        if (cell->rounds > 1) {
            add_cell("%s ±%.1f%%", figure_of(row, index), cell->spread_percent);
        } else if (took_part(index)) {
            add_cell("%s", figure_of(row, index));
        }
    }
}

static void add_wide_mean(const char *figure) {
    if (!isnan(mean_ratio(figure, 0))) {
        add_row();
        add_cell("mean ÷ best");
        add_cell("%s", figure ? "memory" : "time");
        add_ratio(mean_ratio(figure, 0));
        for (int index = 0; index < allocator_count; index++) {
            if (took_part(index)) {
                add_ratio(mean_ratio(figure, index));
            }
        }
    }
}

static void add_wide_table(void) {
    add_row();
    add_cell("Figure");
    add_cell("Unit");
    add_cell("Ratio");
    for (int index = 0; index < allocator_count; index++) {
        if (took_part(index)) {
            add_cell("%s", allocators[index].name);
        }
    }
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (!row->is_step || is_described(row)) {
            add_wide_row(row);
        }
    }
}

static void report(const char *form, const struct group *group) {
    if (strcmp(form, "picture") == 0) {
        group->draw(group->title);
        return;
    }
    const bool is_wide = strcmp(form, "wide") == 0;
    void (*const add_mean)(const char *) = is_wide ? add_wide_mean : add_narrow_mean;
    (is_wide ? add_wide_table : add_narrow_table)();
    if (group->has_mean_time) {
        add_mean(NULL);
    }
    if (group->averaged_figure) {
        add_mean(group->averaged_figure);
    }
    print_table(2);
}

int main(int argc, char **argv) {
    for (size_t index = 0; argc == 6 && index < sizeof groups / sizeof *groups; index++) {
        if (strcmp(argv[2], groups[index].name) == 0) {
            load_results(argv[2], argv[3], argv[4], argv[5]);
            if (row_count > 0) {
                report(argv[1], &groups[index]);
            }
            return fflush(stdout) == 0 ? 0 : 1;
        }
    }
    fail(EXIT_USAGE, "usage: bench_report narrow|wide|picture GROUP CATALOGUE VERSIONS RESULTS");
}
