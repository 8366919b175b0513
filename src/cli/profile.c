/* shale profile: a heap profile of a running process, from the samples that it keeps, and the
 * switching of its profiler. */
#include "command.h"
#include "exit_code.h"
#include "find_heap.h"
#include "message.h"
#include "observe/profile_format.h"
#include "request.h"
#include "stream_writer.h"
#include "usage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* In new memory, so that no file is touched unless the whole profile could be read. */
static char *take_profile(struct process *process, const struct profile_records *records,
                          enum profile_moment moment) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        fail(EXIT_OWN_FAILURE, "out of memory");
    }
    struct writer writer = stream_writer(stream);
    char *maps = process_text(process, "maps");
    profile_format_sites(&writer, &process->memory.reader, records, moment);
    profile_format_mappings(&writer, maps, strlen(maps), true);
    writer_flush(&writer);
    free(maps);
    if (ferror(stream) || fclose(stream) != 0) {
        fail(EXIT_OWN_FAILURE, "out of memory");
    }
    if (process->memory.reader.failed) {
        process_fail(process, "has a profile that cannot be read");
    }
    return text;
}

static void save_profile(const char *path, const char *text) {
    umask(umask(0) | S_IWGRP | S_IWOTH);
    FILE *file = fopen(path, "w");
    struct stat old;
    if (file && fstat(fileno(file), &old) == 0 && S_ISREG(old.st_mode) && (old.st_mode & S_IWOTH)) {
        (void)fchmod(fileno(file), old.st_mode & 0664);
    }
    if (!file || fputs(text, file) < 0 || fclose(file) != 0) {
        fail(EXIT_OWN_FAILURE, "cannot write %s: %s", path, strerror(errno));
    }
}

static int switch_profiler(const char *id, bool on) {
    const struct reply reply = make_request(
        id, (struct request){.kind = on ? REQUEST_START_PROFILE : REQUEST_STOP_PROFILE});
    if (reply.error != 0) {
        fail(EXIT_FAILURE, "process %d cannot %s profiling: %s", reply.process,
             on ? "start" : "stop", strerror(reply.error));
    }
    printf("process %d %s\n", reply.process,
           on ? "is profiling what it allocates from now on" : "has stopped profiling");
    return EXIT_SUCCESS;
}

int profile_main(int argc, char **argv) {
    enum { PEAK = 1, START = 2, STOP = 4 };
    static const struct option options[] = {
        {"peak", no_argument, NULL, PEAK},
        {"start", no_argument, NULL, START},
        {"stop", no_argument, NULL, STOP},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int given = 0;
    for (int option; (option = next_option_among_operands(argc, argv, options)) != -1;) {
        given |= option;
    }
    if (given > PEAK) {
        if ((given != START && given != STOP) || argc - optind != 1) {
            usage_error("--start and --stop take the id of one process and nothing else, as in: "
                        "shale profile --start 1234");
        }
        return switch_profiler(argv[optind], given == START);
    }
    const enum profile_moment moment = given == PEAK ? PROFILE_AT_PEAK : PROFILE_NOW;
    if (argc - optind != 2) {
        usage_error(
            "profile needs the id of one process and a file, as in: shale profile 1234 heap");
    }
    const char *path = argv[optind + 1];
    struct process process;
    struct found_heap heap;
    process_find(&process, argv[optind], O_RDONLY);
    if (!find_heap(&process, &heap)) {
        process_fail(&process, "has ended");
    }
    const uint64_t state = READ_FIELD(&process.memory.reader, heap.anchor.profile->state);
    if (state == PROFILE_NEVER) {
        process_fail(&process, "is not profiling, so it keeps no samples: begin with "
                               "shale profile --start PID");
    }
    warn_of_other_heaps(process.id, &heap);
    char *text = take_profile(&process, heap.anchor.profile, moment);
    if (strcmp(path, "-") == 0) {
        (void)fputs(text, stdout);
    } else {
        save_profile(path, text);
    }
    free(text);
    if (state != PROFILE_WHOLE) {
        say("the profile covers only what was allocated while profiling was on%s",
            state == PROFILE_SWITCHED_OFF ? ", and it is now off" : "");
    }
    const uint64_t lost = READ_FIELD(&process.memory.reader, heap.anchor.profile->lost);
    if (lost != 0) {
        say("warning: the profile is incomplete: there was no room for %" PRIu64 " samples", lost);
    }
    return EXIT_SUCCESS;
}
