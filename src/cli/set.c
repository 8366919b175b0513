/* shale set: changes a setting of a running process. */
#include "api/parse.h"
#include "api/setting_table.h"
#include "command.h"
#include "message.h"
#include "observe/report.h"
#include "request.h"
#include "stream_writer.h"
#include "usage.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* These all return new memory. */
static char *bare(const char *text) {
    size_t length = 0;
    const char *start = parse_bare(text, &length);
    return format_text("%.*s", (int)length, start);
}

/* The shell splits SHALE_LIMIT = 1.5 GiB into four words. */
static char *joined(char *const *words) {
    char *text = format_text("%s", *words);
    while (*++words) {
        char *longer = format_text("%s %s", text, *words);
        free(text);
        text = longer;
    }
    char *whole = bare(text);
    free(text);
    return whole;
}

/* Takes SHALE_HUGE_PAGES, shale_huge_pages and huge-pages alike. */
static char *full_name(const char *typed) {
    char *name = bare(typed);
    for (char *next = name; *next != '\0'; next++) {
        *next = (char)(*next == '-' ? '_' : toupper((unsigned char)*next));
    }
    char *full = format_text("%s%s", after_name(name, "SHALE", '_') ? "" : "SHALE_", name);
    free(name);
    return full;
}

static _Noreturn void refuse_name(const char *name) {
    char *list = format_text("%s", "");
    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        if (!setting->at_start_only) {
            char *longer = format_text("%s %s", list, setting->name);
            free(list);
            list = longer;
        }
    }
    usage_error("there is no such setting as %s; these can be set:%s", name, list);
}

/* The process checks it again. This check spares a silent one a request that it would refuse. */
static enum option_id check_setting(const char *name, const char *value, size_t room) {
    enum option_id which = OPTION_LIMIT;
    const int error = parse_change(name, value, &which, &(size_t){0});
    if (error == ENOENT) {
        refuse_name(name);
    }
    if (error == EPERM) {
        usage_error("%s can be given only when a process starts%s", name,
                    which == OPTION_PROFILE ? "; use shale profile --start PID" : "");
    }
    if (error != 0 || strlen(value) >= room) {
        usage_error("cannot set %s=%s: expected %s", name, value, settings[which].expected);
    }
    return which;
}

static enum option_id read_assignment(char *const *words, struct request *request) {
    char *text = joined(words);
    char *equals = strchr(text, '=');
    if (!equals || equals == text || strchr(equals + 1, '=')) {
        usage_error("set needs one NAME=VALUE, such as SHALE_RETAIN=2M, not '%s'", text);
    }
    *equals = '\0';
    char *name = full_name(text);
    char *value = bare(equals + 1);
    const enum option_id which = check_setting(name, value, sizeof request->value);
    (void)snprintf(request->name, sizeof request->name, "%s", name);
    (void)snprintf(request->value, sizeof request->value, "%s", value);
    free(value);
    free(name);
    free(text);
    return which;
}

int set_main(int argc, char **argv) {
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    (void)next_option_among_operands(argc, argv, options);
    if (argc - optind < 2) {
        usage_error("set needs the id of one process and a setting, as in: "
                    "shale set 1234 SHALE_RETAIN=2M");
    }
    struct request request = {.kind = REQUEST_SET};
    const enum option_id which = read_assignment(argv + optind + 1, &request);
    const struct reply reply = make_request(argv[optind], request);
    if (reply.error != 0) {
        fail(EXIT_FAILURE, "process %d refuses %s=%s: %s", reply.process, request.name,
             request.value,
             reply.error == EAGAIN ? "a static program can start the purger only by itself"
                                   : "neither /proc nor /sys tells it how much memory there is");
    }
    struct writer writer = stream_writer(stdout);
    write_number(&writer, "process ", (uint64_t)reply.process);
    write_text(&writer, " now has ");
    write_setting(&writer, which, reply.result);
    write_text(&writer, "\n");
    writer_flush(&writer);
    return EXIT_SUCCESS;
}
