/* shale profile: a heap profile of a running process, from the samples that it keeps. */
#include "command.h"
#include "exit_code.h"
#include "find_heap.h"
#include "message.h"
#include "observe/profile_format.h"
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
    profile_format_sites(&writer, &process->reader, records, moment);
    profile_format_mappings(&writer, maps, strlen(maps), true);
    writer_flush(&writer);
    free(maps);
    if (ferror(stream) || fclose(stream) != 0) {
        fail(EXIT_OWN_FAILURE, "out of memory");
    }
    if (process->reader.failed) {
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

int profile_main(int argc, char **argv) {
    enum { PEAK = 1 };
    static const struct option options[] = {
        {"peak", no_argument, NULL, PEAK},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    enum profile_moment moment = PROFILE_NOW;
    while (next_option_among_operands(argc, argv, options) == PEAK) {
        moment = PROFILE_AT_PEAK;
    }
    if (argc - optind != 2) {
        usage_error(
            "profile needs the id of one process and a file, as in: shale profile 1234 heap");
    }
    const char *path = argv[optind + 1];
    struct process process;
    struct found_heap heap;
    process_find(&process, argv[optind]);
    if (!find_heap(&process, &heap) || !heap.profile) {
        process_fail(&process, "was not started with SHALE_PROFILE, so it keeps no samples: "
                               "start it with shale run --profile PATH");
    }
    warn_of_other_heaps(&process, &heap);
    char *text = take_profile(&process, heap.profile, moment);
    if (strcmp(path, "-") == 0) {
        (void)fputs(text, stdout);
    } else {
        save_profile(path, text);
    }
    free(text);
    const uint64_t lost = READ_FIELD(&process.reader, heap.profile->lost);
    if (lost != 0) {
        say("warning: the profile is incomplete: there was no room for %" PRIu64 " samples", lost);
    }
    return EXIT_SUCCESS;
}
