/* Microsoft's C library has no getopt_long. This is the part that the command uses: long options in
 * full, -h, an end at the first other word, and ':' for a missing value. */
#ifndef SHALE_CLI_WINDOWS_GETOPT_H
#define SHALE_CLI_WINDOWS_GETOPT_H

enum { no_argument, required_argument };

struct option {
    const char *name;
    int has_arg;
    int *flag;
    int val;
};

extern char *optarg;
extern int optind;

int getopt_long(int argc, char *const *argv, const char *letters, const struct option *options,
                const int *unused);

#endif
