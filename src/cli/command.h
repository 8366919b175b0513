/* The subcommands. Each gets the arguments from its own name onwards, and returns the status. */
#ifndef SHALE_CLI_COMMAND_H
#define SHALE_CLI_COMMAND_H

#include "exit_code.h"
#include "usage.h"

int run_main(int argc, char **argv);
int compare_main(int argc, char **argv);

/* The absolute path of the libshale.so that belongs to this program. Exits if there is none. */
const char *find_shale_library(void);

#endif
