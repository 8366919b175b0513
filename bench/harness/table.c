#include "table.h"

#include "fields.h"
#include "results.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_COLUMNS = MOST_ALLOCATORS + 4, CELL_BYTES = 128 };

static char cells[MOST_ROWS][MOST_COLUMNS][CELL_BYTES];
static int widths[MOST_COLUMNS];
static int line_count;
static int column_count;
static int next_column;

static int characters_in(const char *text) {
    int count = 0;
    for (; *text; text++) {
        count += (*text & 0xc0) != 0x80;
    }
    return count;
}

void add_row(void) {
    require_room((size_t)line_count, MOST_ROWS, "rows");
    memset(cells[line_count++], 0, sizeof cells[0]);
    next_column = 0;
}

void add_cell(const char *format, ...) {
    require_room((size_t)next_column, MOST_COLUMNS, "columns");
    const int column = next_column++;
    char *cell = cells[line_count - 1][column];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cell, CELL_BYTES, format, arguments);
    va_end(arguments);
    widths[column] = characters_in(cell) > widths[column] ? characters_in(cell) : widths[column];
    column_count = next_column > column_count ? next_column : column_count;
}

static void print_rule(int text_columns) {
    for (int column = 0; column < column_count; column++) {
        putchar('|');
        for (int dash = 0; dash <= widths[column]; dash++) {
            putchar('-');
        }
        putchar(column < text_columns ? '-' : ':');
    }
    puts("|");
}

void print_table(int text_columns) {
    for (int row = 0; row < line_count; row++) {
        for (int column = 0; column < column_count; column++) {
            const char *cell = cells[row][column];
            const int padding = widths[column] - characters_in(cell);
            const int before = column < text_columns ? 0 : padding;
            printf("| %*s%s%*s ", before, "", cell, padding - before, "");
        }
        puts("|");
        if (row == 0) {
            print_rule(text_columns);
        }
    }
    line_count = 0;
    column_count = 0;
    memset(widths, 0, sizeof widths);
}
