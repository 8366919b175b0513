/* Each prints the loaded results as SVG. */
#ifndef BENCH_PICTURES_H
#define BENCH_PICTURES_H

/* A line for each figure, with a dot for each allocator at its ratio to the best peer. */
void draw_dots(const char *title);

/* The first allocator's ratio to the best peer, by workload and size. */
void draw_heat_map(const char *title);

/* A panel for each server, with what each allocator holds at each step. */
void draw_timelines(const char *title);

#endif
