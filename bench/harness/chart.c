/* Draws time against peak memory as SVG, with a panel for each kind of workload. */
#include "report.h"
#include "results.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* In pixels. */
enum { PANEL_WIDTH = 330, HEIGHT = 400, PLOT_LEFT = 62, PLOT_TOP = 74 };
enum { PLOT_WIDTH = 256, PLOT_HEIGHT = 274, LETTER_WIDTH = 7, LINE_HEIGHT = 13, DOT_RADIUS = 5 };

struct box {
    double left;
    double top;
    double width;
    double height;
};

struct point {
    int allocator;
    double values[QUANTITY_COUNT];
    double x;
    double y;
};

/* Logarithmic, so that one outlier does not squeeze the rest into a corner. */
struct axis {
    double low;
    double high;
};

static const struct panel {
    const char *title;
    const char *group;
    const char *workloads[QUANTITY_COUNT]; /* Null for the mean of the group. */
} panels[] = {
    {"ThinLTO link: CPU time, peak with 16 jobs", "link", {"link-1", "link-16"}},
    {"Real programs: geometric mean", "real", {NULL, NULL}},
    {"Small benchmarks: geometric mean", "small", {NULL, NULL}},
};

enum { PANEL_COUNT = sizeof panels / sizeof panels[0] };

static size_t gather(const struct panel *panel, struct point *points) {
    size_t count = 0;
    for (int index = 0; index < allocator_count; index++) {
        struct point point = {.allocator = index};
        for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
            const char *name = panel->workloads[quantity];
            point.values[quantity] =
                name ? ratio_to_best_peer(find_workload(name), index, quantity)
                     : mean_ratio(panel->group, UNBOUNDED_WORKLOAD, index, quantity);
        }
        if (allocators[index].role != CONTROL && point.values[COST] > 0 &&
            point.values[PEAK_RSS] > 0) {
            points[count++] = point;
        }
    }
    return count;
}

static struct axis fit_axis(const struct point *points, size_t count, enum quantity quantity) {
    struct axis axis = {1, 1.04};
    for (size_t index = 0; index < count; index++) {
        axis.low = fmin(axis.low, points[index].values[quantity]);
        axis.high = fmax(axis.high, points[index].values[quantity]);
    }
    const double margin = pow(axis.high / axis.low, 0.1);
    return (struct axis){axis.low / margin, axis.high * margin};
}

static double fraction_along(struct axis axis, double value) {
    return log(value / axis.low) / log(axis.high / axis.low);
}

static double x_of(struct axis axis, double value) {
    return PLOT_LEFT + PLOT_WIDTH * fraction_along(axis, value);
}

static double y_of(struct axis axis, double value) {
    return PLOT_TOP + PLOT_HEIGHT * (1 - fraction_along(axis, value));
}

static void draw_line(double x1, double y1, double x2, double y2, const char *colour) {
    printf("<path d='M%.1f %.1fL%.1f %.1f' stroke='%s'/>\n", x1, y1, x2, y2, colour);
}

static void draw_tick(struct axis axis, enum quantity quantity, double value) {
    const char *colour = fabs(value - 1) < 1e-9 ? "#8c959f" : "#e6e9ec";
    if (value < axis.low || value > axis.high) {
        return;
    }
    if (quantity == COST) {
        const double y = y_of(axis, value);
        draw_line(PLOT_LEFT, y, PLOT_LEFT + PLOT_WIDTH, y, colour);
        printf("<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", PLOT_LEFT - 5, y + 4, value);
    } else {
        const double x = x_of(axis, value);
        draw_line(x, PLOT_TOP, x, PLOT_TOP + PLOT_HEIGHT, colour);
        printf("<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x,
               PLOT_TOP + PLOT_HEIGHT + 15, value);
    }
}

static void draw_ticks(struct axis axis, enum quantity quantity) {
    static const double steps[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.5};
    for (size_t index = 0; index < sizeof steps / sizeof steps[0]; index++) {
        if (steps[index] * 6 >= axis.high - axis.low) {
            for (int tick = 1; tick * steps[index] <= axis.high; tick++) {
                draw_tick(axis, quantity, tick * steps[index]);
            }
            return;
        }
    }
    for (int power = -8; power <= 16; power++) {
        draw_tick(axis, quantity, ldexp(1, power));
    }
}

static bool is_free(struct box box, const struct box *taken, size_t count) {
    for (const struct box *other = taken; other < taken + count; other++) {
        if (box.left < other->left + other->width && other->left < box.left + box.width &&
            box.top < other->top + other->height && other->top < box.top + box.height) {
            return false;
        }
    }
    return box.left >= PLOT_LEFT && box.left + box.width <= PLOT_LEFT + PLOT_WIDTH &&
           box.top >= PLOT_TOP && box.top + box.height <= PLOT_TOP + PLOT_HEIGHT;
}

/* Takes the nearest free place in eight directions. A distant label is tied to its dot. */
static struct box place_label(const struct point *point, const struct box *taken, size_t count) {
    static const int directions[8][2] = {{1, 0},  {-1, 0}, {0, -1},  {0, 1},
                                         {1, -1}, {1, 1},  {-1, -1}, {-1, 1}};
    const double width = LETTER_WIDTH * (double)strlen(allocators[point->allocator].name);
    for (int distance = DOT_RADIUS + 2; distance < PLOT_WIDTH; distance += 8) {
        for (size_t index = 0; index < 8; index++) {
            const double across = directions[index][0];
            const double down = directions[index][1];
            const double x = point->x + across * distance;
            const double y = point->y + down * distance;
            const struct box box = {x + (across - 1) * width / 2, y + (down - 1) * LINE_HEIGHT / 2,
                                    width, LINE_HEIGHT};
            if (is_free(box, taken, count)) {
                if (distance > DOT_RADIUS + 2) {
                    draw_line(point->x, point->y, x, y, "#8c959f");
                }
                return box;
            }
        }
    }
    return (struct box){point->x, point->y, width, LINE_HEIGHT};
}

static const char *colour_of(const struct point *point) {
    return allocators[point->allocator].role == SHALE ? "#c2410c" : "#24527a";
}

static void draw_points(const struct point *points, size_t count) {
    struct box taken[2 * MOST_ALLOCATORS];
    for (size_t index = 0; index < count; index++) {
        taken[index] = (struct box){points[index].x - DOT_RADIUS, points[index].y - DOT_RADIUS,
                                    2 * DOT_RADIUS, 2 * DOT_RADIUS};
    }
    for (size_t index = 0; index < count; index++) {
        const struct box box = place_label(&points[index], taken, count + index);
        taken[count + index] = box;
        printf("<text x='%.1f' y='%.1f' text-anchor='middle' fill='%s' stroke='#fff' "
               "stroke-width='4' stroke-linejoin='round' paint-order='stroke'>%s</text>\n",
               box.left + box.width / 2, box.top + LINE_HEIGHT - 3, colour_of(&points[index]),
               allocators[points[index].allocator].name);
    }
    for (size_t left = count; left > 0; left--) {
        const struct point *point = &points[left - 1];
        printf("<circle cx='%.1f' cy='%.1f' r='%d' fill='%s' stroke='#fff'/>\n", point->x, point->y,
               DOT_RADIUS, colour_of(point));
    }
}

static void draw_panel(const struct panel *panel) {
    const int middle = PLOT_LEFT + PLOT_WIDTH / 2;
    printf("<text x='%d' y='%d' text-anchor='middle' font-weight='bold'>%s</text>\n", middle - 10,
           PLOT_TOP - 10, panel->title);
    printf("<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#d0d7de'/>\n", PLOT_LEFT,
           PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT);
    printf("<text x='%d' y='%d' text-anchor='middle'>peak RSS ÷ leanest peer</text>\n", middle,
           HEIGHT - 16);
    printf("<text transform='translate(22 %d) rotate(-90)' text-anchor='middle'>"
           "time ÷ fastest peer</text>\n",
           PLOT_TOP + PLOT_HEIGHT / 2);
    struct point points[MOST_ALLOCATORS];
    const size_t count = gather(panel, points);
    if (count == 0) {
        printf("<text x='%d' y='%d' text-anchor='middle'>not measured</text>\n", middle,
               HEIGHT / 2);
        return;
    }
    const struct axis time = fit_axis(points, count, COST);
    const struct axis memory = fit_axis(points, count, PEAK_RSS);
    draw_ticks(time, COST);
    draw_ticks(memory, PEAK_RSS);
    for (struct point *point = points; point < points + count; point++) {
        point->x = x_of(memory, point->values[PEAK_RSS]);
        point->y = y_of(time, point->values[COST]);
    }
    draw_points(points, count);
}

void print_chart(void) {
    const int width = PANEL_COUNT * PANEL_WIDTH + 10;
    printf("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
           "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#1f2328'>\n",
           width, HEIGHT, width, HEIGHT);
    puts("<title>Time against peak memory</title>\n<rect width='100%' height='100%' fill='#fff'/>\n"
         "<text x='14' y='28' font-size='16'><tspan font-weight='bold'>Time against peak memory."
         "</tspan> Lower and further left is better. Both scales are logarithmic.</text>");
    for (int index = 0; index < PANEL_COUNT; index++) {
        printf("<g transform='translate(%d)'>\n", index * PANEL_WIDTH);
        draw_panel(&panels[index]);
        puts("</g>");
    }
    puts("</svg>");
}
