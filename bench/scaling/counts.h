/* What the counting build of Shale reports to counts.c. */
#ifndef SCALING_COUNTS_H
#define SCALING_COUNTS_H

#include <stdbool.h>

#define SIMULATED_CPUS 96

#pragma GCC visibility push(hidden)

/* Threads get the numbers in turn, in the order in which they first ask. */
int simulated_cpu(void);

void count_operation(void);
void count_system_call(void);

/* `where` describes the update, for a line that is in no variable of Shale's. */
void count_update(const volatile void *address, const char *where);

/* Returns its argument. */
bool count_swap(bool succeeded);

#pragma GCC visibility pop

#endif
