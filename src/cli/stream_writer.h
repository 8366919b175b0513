/* The library's writer, on a stdio stream. */
#ifndef SHALE_CLI_STREAM_WRITER_H
#define SHALE_CLI_STREAM_WRITER_H

#include "observe/writer.h"

#include <stdio.h>

/* An error stays in the stream, for whoever flushes it. */
static inline void deliver_to_stream(void *stream, const char *text, size_t length) {
    (void)fwrite(text, 1, length, stream);
}

static inline struct writer stream_writer(FILE *stream) {
    return (struct writer){.deliver = deliver_to_stream, .destination = stream};
}

#endif
