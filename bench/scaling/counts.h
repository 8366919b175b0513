/* What the counting build of Shale reports to counts.c. */
#ifndef SCALING_COUNTS_H
#define SCALING_COUNTS_H

#include <stdbool.h>
#include <stdint.h>

#define SIMULATED_CPUS 96
#define LINE_SIZE 64

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)

/* Threads get the numbers in turn, in the order in which they first ask. */
int simulated_cpu(void);

void count_operation(void);
void count_load(const volatile void *address);

/* `code` names the store, for a line that is in no variable of Shale's. */
void count_store(const volatile void *address, const void *code);

long counted_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                         uintptr_t e, long f);

/* From counting_shale.c. */
bool is_in_own_cache(const volatile void *address);
bool is_in_heap(const volatile void *address);

/* From names.c: prints the variables in a cache line, or else the function that `code` is in. */
void print_name_of_line(uintptr_t line, uintptr_t code);

#pragma GCC visibility pop

#endif
