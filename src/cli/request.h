/* Makes a request of a running process. See observe/mailbox.h. */
#ifndef SHALE_CLI_REQUEST_H
#define SHALE_CLI_REQUEST_H

#include "observe/mailbox.h"

#include <sys/types.h>

struct reply {
    pid_t process;
    int error; /* 0, or an errno value. */
    uint64_t result;
};

/* Takes the process's id as the user gave it, and a request with no number or seal. Returns only
 * with an answer. Otherwise it says why, and exits: with success if the request stands. */
struct reply make_request(const char *id, struct request request);

#endif
