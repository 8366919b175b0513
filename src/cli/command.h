/* The subcommands. Each gets the arguments from its own name onwards, and returns the status. */
#ifndef SHALE_CLI_COMMAND_H
#define SHALE_CLI_COMMAND_H

#include "exit_code.h"

int run_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int stats_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int trim_main(int argc, char **argv);
int set_main(int argc, char **argv);

#endif
