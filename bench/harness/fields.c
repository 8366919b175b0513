#include "fields.h"

#include "cli/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 8 };

void read_fields(const char *path, size_t count, void (*take)(char *const *fields)) {
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
    }
    char line[8192];
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        char *rest = format_text("%.*s", (int)strcspn(line, "\n"), line);
        char *fields[MOST_FIELDS];
        size_t found = 0;
        while (rest && found < MOST_FIELDS) {
            fields[found++] = strsep(&rest, "\t");
        }
        if (found != count) {
            fail(EXIT_FAILURE, "%s:%zu: expected %zu fields", path, number, count);
        }
        take(fields);
    }
    (void)fclose(file);
}

void require_room(size_t used, size_t capacity, const char *what) {
    if (used >= capacity) {
        fail(EXIT_FAILURE, "more than %zu %s", capacity, what);
    }
}
