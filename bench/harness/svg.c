#include "svg.h"

#include "results.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LETTER_WIDTH = 7 };

void begin_picture(int height, const char *title, const char *explanation) {
    printf("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
           "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='#1f2328'>\n"
           "<title>%s</title>\n<rect width='100%%' height='100%%' fill='#fff'/>\n"
           "<text x='%d' y='26' font-size='16' font-weight='bold'>%s</text>\n",
           PICTURE_WIDTH, height, PICTURE_WIDTH, height, title, MARGIN, title);
    draw_text(MARGIN, 45, START, "%s", explanation);
}

void end_picture(void) {
    puts("</svg>");
}

void draw_line(double x1, double y1, double x2, double y2, const char *colour) {
    printf("<path d='M%.1f %.1fL%.1f %.1f' stroke='%s'/>\n", x1, y1, x2, y2, colour);
}

void draw_box(double x, double y, double width, double height, const char *colour) {
    printf("<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>\n", x, y, width, height,
           colour);
}

void draw_text(double x, double y, enum anchor anchor, const char *format, ...) {
    static const char *const anchors[] = {"start", "middle", "end"};
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchors[anchor]);
    for (const char *letter = text; *letter; letter++) {
        printf(strchr("<&", *letter) ? "&#%d;" : "%c", *letter);
    }
    puts("</text>");
}

bool is_drawn(int allocator) {
    return allocator == 0 || allocators[allocator].is_peer;
}

const char *colour_of(int allocator) {
    static const char *const colours[] = {"#0072b2", "#009e73", "#cc79a7", "#e6b800",
                                          "#56b4e9", "#444444", "#7a4fbf", "#8c6d31"};
    size_t earlier_peers = 0;
    for (int index = 1; index < allocator; index++) {
        earlier_peers += allocators[index].is_peer;
    }
    return allocator == 0 ? "#d9480f" : colours[earlier_peers % (sizeof colours / sizeof *colours)];
}

void draw_dot(double x, double y, int allocator) {
    if (allocator == 0) {
        printf("<path d='M%.1f %.1fl6 8l-6 8l-6 -8z'", x, y - 8);
    } else {
        printf("<circle cx='%.1f' cy='%.1f' r='4.5'", x, y);
    }
    printf(" fill='%s' stroke='#fff'/>\n", colour_of(allocator));
}

void draw_legend(void) {
    double x = MARGIN + 6;
    for (int index = 0; index < allocator_count; index++) {
        if (is_drawn(index)) {
            draw_dot(x, 62, index);
            draw_text(x + 10, 66, START, "%s", allocators[index].name);
            x += 32 + LETTER_WIDTH * (double)strlen(allocators[index].name);
        }
    }
}
