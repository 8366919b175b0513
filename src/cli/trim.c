/* shale trim: has a running process give its free memory back. */
#include "command.h"
#include "message.h"
#include "observe/report.h"
#include "request.h"
#include "stream_writer.h"
#include "usage.h"

#include <stdlib.h>

int trim_main(int argc, char **argv) {
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    (void)next_option_among_operands(argc, argv, options);
    if (argc - optind != 1) {
        usage_error("trim needs the id of one process, as in: shale trim 1234");
    }
    const struct reply reply = make_request(argv[optind], (struct request){.kind = REQUEST_TRIM});
    if (reply.error != 0) {
        fail(EXIT_FAILURE, "process %d cannot trim: %s", reply.process, strerror(reply.error));
    }
    struct writer writer = stream_writer(stdout);
    write_number(&writer, "process ", (uint64_t)reply.process);
    write_size(&writer, " gave back ", reply.result, 0);
    write_text(&writer, "\n");
    writer_flush(&writer);
    return EXIT_SUCCESS;
}
