/* Text of any length, built without allocating and handed on a buffer at a time. */
#ifndef SHALE_OBSERVE_WRITER_H
#define SHALE_OBSERVE_WRITER_H

#include "base/compiler.h"

struct writer {
    void (*deliver)(void *destination, const char *text, size_t length);
    void *destination;
    size_t column; /* Characters since the last newline. */
    size_t length;
    char buffer[4096]; /* What a pipe takes in one piece, so that short reports do not mingle. */
};

static inline void writer_flush(struct writer *writer) {
    if (writer->length != 0)
        writer->deliver(writer->destination, writer->buffer, writer->length);
    writer->length = 0;
}

static inline void write_character(struct writer *writer, char character) {
    if (writer->length == sizeof writer->buffer)
        writer_flush(writer);
    writer->buffer[writer->length++] = character;
    writer->column = character == '\n' ? 0 : writer->column + 1;
}

static inline void write_text(struct writer *writer, const char *text) {
    for (; *text != '\0'; text++)
        write_character(writer, *text);
}

static inline void write_blanks_to(struct writer *writer, size_t column) {
    while (writer->column < column)
        write_character(writer, ' ');
}

/* Writes `before`, then the number, so that it ends at column `end` if there is room. */
static inline void write_aligned(struct writer *writer, const char *before, uint64_t number,
                                 unsigned base, size_t end) {
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = "0123456789abcdef"[number % base];
    while ((number /= base) != 0);
    write_text(writer, before);
    write_blanks_to(writer, end > count ? end - count : 0);
    while (count > 0)
        write_character(writer, digits[--count]);
}

static inline void write_number(struct writer *writer, const char *before, uint64_t number) {
    write_aligned(writer, before, number, 10, 0);
}

#endif
