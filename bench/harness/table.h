/* Builds one Markdown table at a time, padded so that it also reads well in a terminal. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

/* The first row is the heading. */
void add_row(void);
__attribute__((format(printf, 1, 2))) void add_cell(const char *format, ...);

/* Prints the table, its first `text_columns` to the left and the rest to the right. Empties it. */
void print_table(int text_columns);

#endif
