/* shale stats: the report on the heap of a running process, or of one that has left a core. */
#include "command.h"
#include "find_heap.h"
#include "message.h"
#include "observe/linux/resident_text.h"
#include "prometheus.h"
#include "stream_writer.h"
#include "usage.h"

#include <stdlib.h>
#include <unistd.h>

enum { WATCH_SECONDS = 1 };

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_PROMETHEUS };

static void print_report(const struct heap_report *report, enum format format) {
    struct writer writer = stream_writer(stdout);
    if (format == FORMAT_PROMETHEUS) {
        write_prometheus(&writer, report);
    } else {
        write_report(&writer, report, format == FORMAT_JSON);
    }
    writer_flush(&writer);
    flush_output();
}

static void report_on_core(const char *path, enum format format) {
    struct core_file core;
    struct found_heap heap;
    core_open(&core, path);
    find_heap_in_core(&core, &heap);
    warn_of_other_heaps(core.process, &heap);
    print_report(&heap.report, format);
    free(core.segments);
}

static void report_on_process(const char *id, enum format format, bool watch) {
    struct process process;
    struct found_heap heap;
    process_find(&process, id, O_RDONLY);
    if (!find_heap(&process, &heap)) {
        process_fail(&process, "has ended");
    }
    warn_of_other_heaps(process.id, &heap);
    do {
        if (watch && format == FORMAT_TEXT && isatty(STDOUT_FILENO)) {
            (void)fputs("\033[H\033[2J", stdout);
        }
        char *rollup = process_text(&process, "smaps_rollup");
        heap.report.resident.on_huge_pages = huge_pages_in_rollup(rollup);
        free(rollup);
        print_report(&heap.report, format);
        if (!watch) {
            return;
        }
        sleep(WATCH_SECONDS);
    } while (find_heap(&process, &heap));
    say("process %d has ended", process.id);
}

int stats_main(int argc, char **argv) {
    enum { WATCH = FORMAT_PROMETHEUS + 1, CORE };
    static const struct option options[] = {
        {"json", no_argument, NULL, FORMAT_JSON},
        {"prometheus", no_argument, NULL, FORMAT_PROMETHEUS},
        {"watch", no_argument, NULL, WATCH},
        {"core", required_argument, NULL, CORE},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    enum format format = FORMAT_TEXT;
    bool watch = false;
    const char *core = NULL;
    for (int option; (option = next_option_among_operands(argc, argv, options)) != -1;) {
        if (option == WATCH) {
            watch = true;
        } else if (option == CORE) {
            core = optarg;
        } else if (format == FORMAT_TEXT || format == (enum format)option) {
            format = (enum format)option;
        } else {
            usage_error("stats takes --json or --prometheus, not both");
        }
    }
    if (watch && (core || format == FORMAT_PROMETHEUS)) {
        usage_error("--watch does not go with %s", core ? "--core" : "--prometheus");
    }
    if (argc - optind != (core ? 0 : 1)) {
        usage_error("stats needs the id of one process, as in: shale stats 1234, or else "
                    "--core FILE");
    }
    if (core) {
        report_on_core(core, format);
    } else {
        report_on_process(argv[optind], format, watch);
    }
    return EXIT_SUCCESS;
}
