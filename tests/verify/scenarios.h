/* What the threads of an explored schedule do. */
#ifndef VERIFY_SCENARIOS_H
#define VERIFY_SCENARIOS_H

#include "workload.h"

struct scenario {
    const char *name;
    unsigned threads;
    unsigned actions; /* Of each thread. */
    struct workload workload;
};

/* Up to one with no name. */
extern const struct scenario scenarios[];

/* Up to NULL: the functions of src/pages and src/core that no scenario has to reach. */
extern const char *const unexplored_functions[];

#endif
