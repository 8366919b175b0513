/* The shale command: its help, its options and the choice of a subcommand. */
#include "command.h"
#include "message.h"
#include "preload.h"

#include <shale.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: shale run [--stats] [--harden] [--profile PATH] [--limit SIZE] -- COMMAND...\n"
    "       shale compare [--with LIBRARY]... [--runs COUNT] -- COMMAND...\n"
    "       shale --help | --version\n"
    "\n"
    "shale run runs a program with Shale as its allocator.\n"
    "  --stats          print a report on the heap at exit\n"
    "  --harden         stop the program when it misuses the heap\n"
    "  --profile PATH   write heap profiles that pprof reads\n"
    "  --limit SIZE     refuse to let the heap grow past SIZE, such as 512M or 1.5GiB\n"
    "\n"
    "shale compare runs a program alternately on the system allocator and on Shale, with\n"
    "its output discarded, and prints wall time, CPU time and peak memory.\n"
    "  --with LIBRARY   also run it on the allocator in this shared library\n"
    "  --runs COUNT     runs on each allocator, after one to warm up (default 10)\n"
    "\n"
    "Exit status: the program's own (run); 0, or 1 if the program failed (compare);\n"
    "2 bad usage; 125 shale failed; 126 COMMAND cannot be run; 127 COMMAND not found.\n";

static int flush_output(int status) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail(EXIT_OWN_FAILURE, "cannot write the output: %s", strerror(errno));
    }
    return status;
}

static int print(const char *text) {
    (void)fputs(text, stdout);
    return flush_output(EXIT_SUCCESS);
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_with_list(format, arguments);
    va_end(arguments);
    (void)fputs("Try 'shale --help' for more information.\n", stderr);
    exit(EXIT_USAGE);
}

int next_option(int argc, char **argv, const struct option *options) {
    const char *word = argv[optind];
    const int option = getopt_long(argc, argv, "+:h", options, NULL);
    if (option == 'h') {
        exit(print(help));
    }
    if (option == '?') {
        usage_error("%s has no option '%s'", argv[0], word);
    }
    if (option == ':' || (option != -1 && optarg && (!*optarg || strcmp(optarg, "--") == 0))) {
        usage_error("option '%s' needs a value", word);
    }
    if (option == -1 && optind == argc) {
        usage_error("%s needs a command, as in: shale %s -- ls -l", argv[0], argv[0]);
    }
    return option;
}

int main(int argc, char **argv) {
    answer_probe(argc, argv);
    if (argc < 2) {
        (void)fputs(help, stderr);
        return EXIT_USAGE;
    }
    const char *action = argv[1];
    if (strcmp(action, "run") == 0) {
        return run_main(argc - 1, argv + 1);
    }
    if (strcmp(action, "compare") == 0) {
        return flush_output(compare_main(argc - 1, argv + 1));
    }
    if (strcmp(action, "--help") == 0 || strcmp(action, "-h") == 0) {
        return print(help);
    }
    if (strcmp(action, "--version") == 0) {
        return print("shale " SHALE_VERSION "\n");
    }
    usage_error("expected run, compare, --help or --version, not '%s'", action);
}
