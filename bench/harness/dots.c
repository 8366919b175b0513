#include "pictures.h"
#include "results.h"
#include "svg.h"

#include <math.h>

enum { PLOT_LEFT = 390, PLOT_WIDTH = PICTURE_WIDTH - PLOT_LEFT - 2 * MARGIN, LINE_HEIGHT = 22 };

/* Dots beyond these stay at the edge, so that one outlier does not squeeze the rest. */
#define LEAST_RATIO (1.0 / 16)
#define MOST_RATIO 32.0

struct axis {
    double low;
    double high;
};

static bool has_line(const struct row *row) {
    return is_described(row) && !row->is_step && !isnan(ratio_to_best_peer(row, best_peer(row)));
}

static double x_of(struct axis axis, double ratio) {
    const double shown = fmin(fmax(ratio, axis.low), axis.high);
    return PLOT_LEFT + PLOT_WIDTH * log(shown / axis.low) / log(axis.high / axis.low);
}

static void draw_ticks(struct axis axis, double bottom) {
    const double span = axis.high / axis.low;
    for (int tick = -10; tick <= 30; tick++) {
        const double ratio = span > 4 ? ldexp(1, tick) : 1 + tick * (span > 2 ? 0.25 : 0.1);
        if (ratio >= axis.low && ratio <= axis.high) {
            const double x = x_of(axis, ratio);
            draw_line(x, HEADING_HEIGHT, x, bottom, tick == 0 ? AXIS_COLOUR : GRID_COLOUR);
            draw_text(x, bottom + 15, MIDDLE, "%g%s", ratio, ratio == MOST_RATIO ? "+" : "");
        }
    }
}

void draw_dots(const char *title) {
    struct axis axis = {0.9, 1.1};
    int lines = 0;
    for (const struct row *row = rows; row < rows + row_count; row++) {
        lines += has_line(row);
        for (int index = 0; has_line(row) && index < allocator_count; index++) {
            const double ratio = is_drawn(index) ? ratio_to_best_peer(row, index) : 1;
            axis = (struct axis){fmin(axis.low, ratio / 1.03), fmax(axis.high, ratio * 1.03)};
        }
    }
    axis = (struct axis){fmax(axis.low, LEAST_RATIO), fmin(axis.high, MOST_RATIO)};
    const int bottom = HEADING_HEIGHT + lines * LINE_HEIGHT;
    begin_picture(
        bottom + 28, title,
        "Each figure ÷ the best peer's. Further left is better; the scale is logarithmic.");
    draw_legend();
    draw_ticks(axis, bottom);
    double y = HEADING_HEIGHT + LINE_HEIGHT / 2.0;
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (!has_line(row)) {
            continue;
        }
        draw_text(PLOT_LEFT - 12, y + 4, END, "%s (%s)", row->description, row->unit);
        draw_line(PLOT_LEFT, y, PLOT_LEFT + PLOT_WIDTH, y, GRID_COLOUR);
        for (int index = allocator_count - 1; index >= 0; index--) {
            if (is_drawn(index) && !isnan(ratio_to_best_peer(row, index))) {
                draw_dot(x_of(axis, ratio_to_best_peer(row, index)), y, index);
            }
        }
        y += LINE_HEIGHT;
    }
    end_picture();
}
