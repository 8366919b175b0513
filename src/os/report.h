/* Messages and reports on stderr, built without allocating. */
#ifndef SHALE_OS_REPORT_H
#define SHALE_OS_REPORT_H

#include "base/compiler.h"

/* What does not fit is cut off. */
struct message {
    size_t length;
    char text[320];
};

INTERNAL void message_begin(struct message *message);
INTERNAL void message_add(struct message *message, const char *text);
INTERNAL void message_add_number(struct message *message, uint64_t number, unsigned base);
INTERNAL void message_print(struct message *message);

/* The lines about one bug. They are written together, and kept for crash tools. */
struct report {
    char *kept; /* NULL if there is no memory: each piece is then written at once. */
    size_t length;
    size_t written;
};

/* Prints "shale: BUG: 0xADDRESS, in a block of SIZE bytes". A size of 0 is left out. */
INTERNAL void report_begin(struct report *report, const char *bug, const void *address,
                           size_t block_size);
INTERNAL void report_add(struct report *report, const char *text);
INTERNAL void report_add_number(struct report *report, uint64_t number, unsigned base);
INTERNAL void report_flush(struct report *report);

/* From now on, this adds the stacks to each report of misuse. */
typedef void report_stacks(struct report *report, const void *address);
INTERNAL void report_set_stacks(report_stacks *hook);

/* Prints a whole report, and aborts. */
INTERNAL _Noreturn void report_misuse(const char *bug, const void *address, size_t block_size);

/* The calls that take a block, as reports name them. */
#define CALL_FREE "free"
#define CALL_REALLOC "realloc"
#define CALL_SIZE "size query"

/* The same, where the bug is a call and what it was given: " of an interior pointer", say. */
INTERNAL _Noreturn void report_call(const char *call, const char *object, const void *address,
                                    size_t block_size);
INTERNAL _Noreturn void report_freed(const char *call, const void *block, size_t block_size);

/* Invariants, checked in the builds that define SHALE_DEBUG. */
INTERNAL _Noreturn void report_broken_invariant(const char *condition, const char *file, int line);
#ifdef SHALE_DEBUG
#define ASSERT(condition)                                                                          \
    ((condition) ? (void)0 : report_broken_invariant(#condition, __FILE__, __LINE__))
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
