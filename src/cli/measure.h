/* Runs a command on an allocator and measures it. `shale compare` and bench/run both use this. */
#ifndef SHALE_CLI_MEASURE_H
#define SHALE_CLI_MEASURE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum metric { WALL_SECONDS, CPU_SECONDS, PEAK_BYTES, METRIC_COUNT };

enum { ANY_CORE = -1, NO_FILE = -1 };

struct contender {
    const char *name;
    const char *library; /* Null for the system allocator. */
    char *setting;       /* VARIABLE=VALUE, or several with a newline between them, or null. */
};

struct trial {
    /* Set before start_trial. NO_FILE stands for /dev/null. */
    const struct contender *contender;
    int core;
    int input;
    int output;
    /* Set by start_trial. */
    pid_t process;
    int errors;
    double started;
    /* Set by await_trial. Times include the children that the command waited for, and the peak
     * is that of the largest single process. */
    bool succeeded;
    int wait_status;
    double figures[METRIC_COUNT];
    char first_error[320]; /* The first line of its stderr. */
};

/* A file in memory, for a trial's output. */
int create_scratch_file(void);

void start_trial(struct trial *trial, char *const *command);

/* Waits for whichever trial ends first. If it failed, shows the end of its stderr and the cause. */
struct trial *await_trial(struct trial *trials, size_t count);

#endif
