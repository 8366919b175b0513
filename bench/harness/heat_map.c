#include "pictures.h"
#include "results.h"
#include "svg.h"

#include <math.h>
#include <stdio.h>

enum { PLOT_LEFT = 156, PLOT_TOP = 62, CELL_HEIGHT = 30 };

/* White at 1, and deepest at a half and at twice. Black figures stay legible on every shade. */
static const char *shade_of(double ratio) {
    static const int faster[] = {84, 160, 220};
    static const int slower[] = {240, 110, 80};
    static char text[16];
    const int *deepest = ratio < 1 ? faster : slower;
    const double depth = fmin(fabs(log2(ratio)), 1);
    unsigned colour = 0;
    for (size_t channel = 0; channel < 3; channel++) {
        colour = colour << 8 | (unsigned)lround(248 + (deepest[channel] - 248) * depth);
    }
    (void)snprintf(text, sizeof text, "#%06x", colour);
    return text;
}

static void draw_cells(const struct row *first, double top, bool is_last) {
    const struct row *end = end_of_workload(first);
    const double width = (PICTURE_WIDTH - PLOT_LEFT - MARGIN) / (double)(end - first);
    draw_text(PLOT_LEFT - 8, top + 19, END, "%s", first->description);
    for (const struct row *row = first; row < end; row++) {
        const double left = PLOT_LEFT + width * (double)(row - first);
        const double ratio = ratio_to_best_peer(row, 0);
        if (!isnan(ratio)) {
            draw_box(left, top, width - 1, CELL_HEIGHT - 1, shade_of(ratio));
            draw_text(left + width / 2, top + 19, MIDDLE, "%.*f", ratio < 9.995 ? 2 : 0, ratio);
        }
        if (is_last && (row - first) % 2 == 0) {
            draw_text(left + width / 2, top + CELL_HEIGHT + 15, MIDDLE, "%s", size_of_step(row));
        }
    }
}

void draw_heat_map(const char *title) {
    int lines = 0;
    for (const struct row *row = rows; row < rows + row_count; row = end_of_workload(row)) {
        lines++;
    }
    begin_picture(PLOT_TOP + lines * CELL_HEIGHT + 28, title,
                  "Shale's CPU time ÷ the fastest peer's in each cell. Blue is faster, and red "
                  "slower. A column is the doubling that begins at its size.");
    int line = 0;
    for (const struct row *row = rows; row < rows + row_count; row = end_of_workload(row), line++) {
        draw_cells(row, PLOT_TOP + line * CELL_HEIGHT, line == lines - 1);
    }
    end_picture();
}
