#include "pictures.h"
#include "results.h"
#include "svg.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { COLUMNS = 2, PANEL_WIDTH = PICTURE_WIDTH / COLUMNS, PANEL_HEIGHT = 210 };
enum { PLOT_LEFT = 48, PLOT_TOP = 24, PLOT_WIDTH = PANEL_WIDTH - 64, PLOT_HEIGHT = 160 };

/* A workload's first row is its summary, and the rest are its steps. */
struct panel {
    const struct row *first;
    const struct row *end;
    double tick;
    double top;
};

static double x_of(const struct panel *panel, const struct row *step, double fraction) {
    return PLOT_LEFT + PLOT_WIDTH * ((double)(step - panel->first) + fraction) /
                           (double)(panel->end - panel->first);
}

static double y_of(const struct panel *panel, double mebibytes) {
    return PLOT_TOP + PLOT_HEIGHT * (1 - mebibytes / panel->top);
}

static void fit_scale(struct panel *panel) {
    double most = 1;
    for (const struct row *step = panel->first; step < panel->end; step++) {
        for (int index = 0; index < allocator_count; index++) {
            most = fmax(most, is_drawn(index) ? value_of(step, index) : 0);
        }
    }
    const double power = pow(10, floor(log10(most)));
    panel->tick = power * (most < 2.5 * power ? 0.5 : most < 5 * power ? 1 : 2);
    panel->top = most * 1.04;
}

/* A step is named NUMBER-PHASE. */
static const char *phase_of(const struct row *step) {
    return step->figure + strspn(step->figure, "0123456789-");
}

static void draw_phases(const struct panel *panel) {
    for (const struct row *step = panel->first, *next = step; step < panel->end; step = next) {
        while (next < panel->end && strcmp(phase_of(next), phase_of(step)) == 0) {
            next++;
        }
        const double left = x_of(panel, step, 0);
        const double right = x_of(panel, next, 0);
        if (strcmp(phase_of(step), "light") != 0) {
            draw_box(left, PLOT_TOP, right - left, PLOT_HEIGHT,
                     strcmp(phase_of(step), "load") == 0 ? "#fdf1e3" : "#eff3f8");
        }
        draw_text((left + right) / 2, PLOT_TOP + PLOT_HEIGHT + 14, MIDDLE, "%s", phase_of(step));
    }
}

static void draw_curve(const struct panel *panel, int allocator) {
    printf("<polyline fill='none' stroke='%s' stroke-width='%s' stroke-linejoin='round' points='",
           colour_of(allocator), allocator == 0 ? "3" : "1.3");
    for (const struct row *step = panel->first; step < panel->end; step++) {
        if (!isnan(value_of(step, allocator))) {
            printf("%.1f,%.1f ", x_of(panel, step, 0.5), y_of(panel, value_of(step, allocator)));
        }
    }
    puts("'/>");
}

static void draw_panel(const struct row *summary) {
    struct panel panel = {.first = summary + 1, .end = end_of_workload(summary)};
    fit_scale(&panel);
    draw_text(PLOT_LEFT, PLOT_TOP - 7, START, "%s", summary->description);
    draw_phases(&panel);
    for (int tick = 0; tick * panel.tick <= panel.top; tick++) {
        const double y = y_of(&panel, tick * panel.tick);
        draw_line(PLOT_LEFT, y, PLOT_LEFT + PLOT_WIDTH, y, tick == 0 ? AXIS_COLOUR : GRID_COLOUR);
        draw_text(PLOT_LEFT - 5, y + 4, END, "%g", tick * panel.tick);
    }
    for (int index = allocator_count - 1; index >= 0; index--) {
        if (is_drawn(index)) {
            draw_curve(&panel, index);
        }
    }
}

void draw_timelines(const char *title) {
    int count = 0;
    for (const struct row *row = rows; row < rows + row_count; row = end_of_workload(row)) {
        count++;
    }
    begin_picture(HEADING_HEIGHT + (count + COLUMNS - 1) / COLUMNS * PANEL_HEIGHT, title,
                  "Memory over time, in MiB. Under load, a step is the most during one request; "
                  "otherwise it is a second.");
    draw_legend();
    int index = 0;
    for (const struct row *row = rows; row < rows + row_count; row = end_of_workload(row)) {
        printf("<g transform='translate(%d %d)'>\n", index % COLUMNS * PANEL_WIDTH,
               HEADING_HEIGHT + index / COLUMNS * PANEL_HEIGHT);
        draw_panel(row);
        puts("</g>");
        index++;
    }
    end_picture();
}
