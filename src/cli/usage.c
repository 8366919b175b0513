#include "usage.h"

#include "exit_code.h"
#include "message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char help_text[] =
    "Usage: shale run [OPTION]... -- COMMAND...\n"
#ifndef _WIN32
    "       shale compare [OPTION]... -- COMMAND...\n"
    "       shale stats [--json | --prometheus] [--watch] PID\n"
    "       shale stats [--json | --prometheus] --core FILE\n"
    "       shale profile --start PID | --stop PID\n"
    "       shale profile [--peak] PID FILE\n"
    "       shale trim PID\n"
    "       shale set PID NAME=VALUE\n"
#endif
    "       shale --help | --version\n"
    "\n"
    "shale run runs a program with Shale as its allocator.\n"
    "  --stats             print a report on the heap at exit\n"
    "  --harden            stop the program when it misuses the heap\n"
    "  --limit SIZE        refuse to let the heap grow past SIZE, such as 512M or 80%\n"
    "  --background-purge  give free memory back even while the program is idle\n"
#ifndef _WIN32
    "  --guard             put a few blocks on guard pages, to catch heap bugs cheaply\n"
    "  --profile PATH      write heap profiles that pprof reads\n"
    "\n"
    "shale compare runs a program alternately on the system allocator and on Shale, with\n"
    "its output discarded, and prints wall time, CPU time and peak memory.\n"
    "  --with LIBRARY      also run it on the allocator in this shared library\n"
    "  --settings LIST     also run it on Shale with these, such as 'SHALE_RETAIN=2M'\n"
    "  --runs COUNT        runs on each allocator, after two to prepare (default 10)\n"
    "\n"
    "shale stats prints a report on the heap of any running process that uses Shale.\n"
    "  --json              as one line of JSON\n"
    "  --prometheus        as metrics in Prometheus's text format\n"
    "  --watch             again each second, until the process ends\n"
    "  --core FILE         of the process that left this core file\n"
    "\n"
    "shale profile writes a heap profile of a running process that is profiling. A FILE\n"
    "of - is the standard output.\n"
    "  --start             have it profile what it allocates from now on\n"
    "  --stop              have it stop\n"
    "  --peak              of its peak so far, not of this moment\n"
    "\n"
    "shale trim has a running process give back its free memory, and shale set changes\n"
    "one of its settings, such as SHALE_RETAIN=2M. These, --start and --stop are carried\n"
    "out at the process's next calls: if it is silent, the request stands.\n"
#endif
    "\n"
#ifdef _WIN32
    "Exit status: the program's own; 2 bad usage; 125 shale failed; 126 COMMAND cannot be\n"
    "run; 127 COMMAND not found.\n";
#else
    "Exit status: the program's own (run); otherwise 0, or 1 if COMMAND failed or PID\n"
    "or a core cannot be read, or PID refuses; 2 bad usage; 125 shale failed; 126 COMMAND\n"
    "cannot be run; 127 COMMAND not found.\n";
#endif

void flush_output(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail(EXIT_OWN_FAILURE, "cannot write the output: %s", strerror(errno));
    }
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_with_list(format, arguments);
    va_end(arguments);
    (void)fputs("Try 'shale --help' for more information.\n", stderr);
    exit(EXIT_USAGE);
}

/* `word` is the argument that gave the option. */
static int check_option(int option, const char *subcommand, const char *word) {
    if (option == 'h') {
        (void)fputs(help_text, stdout);
        flush_output();
        exit(EXIT_SUCCESS);
    }
    if (option == '?') {
        usage_error("%s has no option '%s'", subcommand, word);
    }
    if (option == ':' || (option != -1 && optarg && (!*optarg || strcmp(optarg, "--") == 0))) {
        usage_error("option '%s' needs a value", word);
    }
    return option;
}

int next_option_among_operands(int argc, char **argv, const struct option *options) {
    char *const *next = argv + optind;
    while (*next && ((*next)[0] != '-' || (*next)[1] == '\0')) {
        next++;
    }
    const char *word = *next;
    return check_option(getopt_long(argc, argv, ":h", options, NULL), argv[0], word);
}

int next_option(int argc, char **argv, const struct option *options) {
    const char *word = argv[optind];
    const int option = check_option(getopt_long(argc, argv, "+:h", options, NULL), argv[0], word);
    if (option == -1 && optind == argc) {
        usage_error("%s needs a command, as in: shale %s -- ls -l", argv[0], argv[0]);
    }
    return option;
}
