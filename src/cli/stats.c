/* shale stats: the report on the heap of a running process. */
#include "command.h"
#include "find_heap.h"
#include "message.h"
#include "observe/report.h"
#include "stream_writer.h"
#include "usage.h"

#include <stdlib.h>
#include <unistd.h>

enum { WATCH_SECONDS = 1 };

static void print_report(const struct process *process, const struct found_heap *heap,
                         bool as_json) {
    const struct heap_report report = {.program = heap->program,
                                       .process = (uint64_t)process->id,
                                       .limit = heap->limit,
                                       .resident = heap->resident,
                                       .statistics = heap->statistics};
    struct writer writer = stream_writer(stdout);
    write_report(&writer, &report, as_json);
    writer_flush(&writer);
    flush_output();
}

int stats_main(int argc, char **argv) {
    enum { JSON = 1, WATCH };
    static const struct option options[] = {
        {"json", no_argument, NULL, JSON},
        {"watch", no_argument, NULL, WATCH},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool as_json = false;
    bool watch = false;
    for (int option; (option = next_option_among_operands(argc, argv, options)) != -1;) {
        as_json = as_json || option == JSON;
        watch = watch || option == WATCH;
    }
    if (argc - optind != 1) {
        usage_error("stats needs the id of one process, as in: shale stats 1234");
    }
    struct process process;
    struct found_heap heap;
    process_find(&process, argv[optind]);
    if (!find_heap(&process, &heap)) {
        process_fail(&process, "has ended");
    }
    warn_of_other_heaps(&process, &heap);
    do {
        if (watch && !as_json && isatty(STDOUT_FILENO)) {
            (void)fputs("\033[H\033[2J", stdout);
        }
        print_report(&process, &heap, as_json);
        if (!watch) {
            return EXIT_SUCCESS;
        }
        sleep(WATCH_SECONDS);
    } while (find_heap(&process, &heap));
    say("process %d has ended", process.id);
    return EXIT_SUCCESS;
}
