/* The statuses with which the command ends. 125 to 127 mean what they mean to env and the shell. */
#ifndef SHALE_CLI_EXIT_CODE_H
#define SHALE_CLI_EXIT_CODE_H

enum exit_code {
    EXIT_USAGE = 2,
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

#endif
