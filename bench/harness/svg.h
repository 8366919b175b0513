/* What the pictures share. */
#ifndef BENCH_SVG_H
#define BENCH_SVG_H

#include <stdbool.h>

#define GRID_COLOUR "#e1e4e8"
#define AXIS_COLOUR "#8c959f"

enum { PICTURE_WIDTH = 900, MARGIN = 16, HEADING_HEIGHT = 78 };

enum anchor { START, MIDDLE, END };

void begin_picture(int height, const char *title, const char *explanation);
void end_picture(void);

void draw_line(double x1, double y1, double x2, double y2, const char *colour);
void draw_box(double x, double y, double width, double height, const char *colour);
__attribute__((format(printf, 4, 5))) void draw_text(double x, double y, enum anchor anchor,
                                                     const char *format, ...);

/* The first allocator and the peers are drawn, each in a colour of its own. */
bool is_drawn(int allocator);
const char *colour_of(int allocator);
void draw_dot(double x, double y, int allocator);
void draw_legend(void);

#endif
