/* Reads files of tab-separated fields. */
#ifndef BENCH_FIELDS_H
#define BENCH_FIELDS_H

#include <stddef.h>

/* Calls `take` with the fields of each line, which stay valid for good. Exits if the file cannot
 * be read or a line has another number of fields. */
void read_fields(const char *path, size_t count, void (*take)(char *const *fields));

/* Exits if a table with room for `capacity` entries has no room for one more. */
void require_room(size_t used, size_t capacity, const char *what);

#endif
