/* What the parts of the shale command share: its subcommands, exit codes and messages. */
#ifndef SHALE_CLI_COMMAND_H
#define SHALE_CLI_COMMAND_H

#include <getopt.h>

/* 125 to 127 mean what they mean to env and the shell. */
enum exit_code {
    EXIT_USAGE = 2,
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

/* Each gets the arguments from its own name onwards. */
int run_main(int argc, char **argv);
int compare_main(int argc, char **argv);

/* Returns the next option's value from the table, or -1 where the user's command begins. Handles
 * --help, which the table maps to 'h', and exits on a bad option or if no command follows. */
int next_option(int argc, char **argv, const struct option *options);

__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);

/* The absolute path of the libshale.so that belongs to this program. Exits if there is none. */
const char *find_shale_library(void);

#endif
