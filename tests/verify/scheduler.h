/* Threads as coroutines, switched only at scheduling points and as a seed dictates. */
#ifndef VERIFY_SCHEDULER_H
#define VERIFY_SCHEDULER_H

#include "checks.h"

/* Thread 0 is the caller of scheduler_run. No number is used twice. */
#define THREAD_LIMIT 32

/* The steps at which a thread reached a place in the code for the 1st, 8th, 64th... time. */
struct landmarks {
    size_t steps_in_all;
    size_t count;
    struct landmark {
        size_t step;
        uint64_t name; /* A hash of the place and the visit, the same in every run. */
    } each[8192];
};

/* The names of the functions of src/pages and src/core. */
extern const char *functions_begin[] __asm__("__start_verify_functions");
extern const char *functions_end[] __asm__("__stop_verify_functions");

struct schedule {
    uint64_t seed;
    unsigned threads;
    unsigned at_once;
    void (*body)(unsigned thread);
    size_t stop_at; /* The step at which the running thread stops for good, or 0. */
    struct landmarks *landmarks;
    bool *reached; /* Set for each of those functions that a thread enters. */
};

/* Returns when every thread has ended or stopped, and says whether one stopped. */
bool scheduler_run(const struct schedule *schedule);

void scheduler_point(void);
void scheduler_note_reached(const char **function);
bool scheduler_weak_swap_fails(void);

/* The mask of a stack's version. Each call counts as a change of a stack. */
uint64_t scheduler_version_mask(void);

/* Whether any thread but the first has run. */
bool scheduler_has_run(void);

unsigned scheduler_thread(void);
bool scheduler_has_ended(unsigned thread);
int *scheduler_errno(void);

/* The thread's one key with a destructor. */
void scheduler_set_exit_hook(void (*hook)(void *));
void scheduler_set_exit_argument(void *argument);
void scheduler_run_exit_hook(void);

#endif
