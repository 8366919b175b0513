/* The command's help, and the reading of its options. */
#ifndef SHALE_CLI_USAGE_H
#define SHALE_CLI_USAGE_H

#include <getopt.h>

extern const char help_text[];

/* Returns the next option's value from the table, or -1 where the user's command begins. Handles
 * --help, which the table maps to 'h', and exits on a bad option or if no command follows. */
int next_option(int argc, char **argv, const struct option *options);

/* The same for a subcommand that takes no command. At -1, its operands are at optind. */
int next_option_among_operands(int argc, char **argv, const struct option *options);

__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);

/* Exits if anything that was printed to stdout could not be written. */
void flush_output(void);

#endif
