#include "cli/windows/getopt.h"

#include <string.h>

char *optarg;
int optind = 1;

int getopt_long(int argc, char *const *argv, const char *letters, const struct option *options,
                const int *unused) {
    (void)letters;
    (void)unused;
    optarg = NULL;
    if (optind >= argc || argv[optind][0] != '-' || argv[optind][1] == '\0') {
        return -1;
    }
    char *const word = argv[optind++];
    if (word[1] != '-') {
        return strcmp(word, "-h") == 0 ? 'h' : '?';
    }
    if (word[2] == '\0') {
        return -1;
    }
    char *const name = word + 2;
    const size_t length = strcspn(name, "=");
    while (options->name &&
           (strlen(options->name) != length || strncmp(options->name, name, length) != 0)) {
        options++;
    }
    if (!options->name || (options->has_arg == no_argument && name[length] == '=')) {
        return '?';
    }
    if (options->has_arg == required_argument) {
        optarg = name[length] == '=' ? name + length + 1 : optind < argc ? argv[optind++] : NULL;
        return optarg ? options->val : ':';
    }
    return options->val;
}
