/* The shale command: the choice of a subcommand. */
#include "command.h"
#include "exit_code.h"
#include "usage.h"
#ifndef _WIN32
#include "preload.h"
#endif

#include <shale.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int help_main(int argc, char **argv) {
    (void)argc;
    (void)argv;
    (void)fputs(help_text, stdout);
    return EXIT_SUCCESS;
}

static int version_main(int argc, char **argv) {
    (void)argc;
    (void)argv;
    (void)puts("shale " SHALE_VERSION);
    return EXIT_SUCCESS;
}

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"run", run_main},
#ifndef _WIN32
    {"compare", compare_main}, {"stats", stats_main}, {"profile", profile_main},
    {"trim", trim_main},       {"set", set_main},
#endif
    {"--help", help_main},     {"-h", help_main},     {"--version", version_main},
};

int main(int argc, char **argv) {
#ifndef _WIN32
    answer_probe(argc, argv);
#endif
    if (argc < 2) {
        (void)fputs(help_text, stderr);
        return EXIT_USAGE;
    }
    for (size_t index = 0; index < sizeof subcommands / sizeof *subcommands; index++) {
        if (strcmp(argv[1], subcommands[index].name) == 0) {
            const int status = subcommands[index].run(argc - 1, argv + 1);
            flush_output();
            return status;
        }
    }
    usage_error("expected a subcommand, such as run, not '%s'", argv[1]);
}
