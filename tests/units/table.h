/* Rows of a table test: a situation in words, a figure, and the bounds that it must lie within. */
#ifndef UNITS_TABLE_H
#define UNITS_TABLE_H

#include "test.h"

struct row {
    const char *situation;
    size_t figure;
    size_t least;
    size_t most;
};

#define EXACTLY(value) value, value
#define AT_LEAST(value) value, SIZE_MAX
#define AT_MOST(value) 0, value
#define YES EXACTLY(true)
#define NO EXACTLY(false)

/* Reports every row that is wrong. */
static inline void check_rows(const struct row *rows, size_t count) {
    size_t wrong = 0;
    for (const struct row *row = rows; row < rows + count; row++) {
        if (row->figure < row->least || row->figure > row->most) {
            fprintf(stderr, "%s: got %zu, not %zu to %zu\n", row->situation, row->figure,
                    row->least, row->most);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

#define CHECK_ROWS(rows) check_rows(rows, COUNT_OF(rows))

#endif
