/* Stacks in reports of bugs. */
#ifndef SHALE_OBSERVE_STACK_REPORT_H
#define SHALE_OBSERVE_STACK_REPORT_H

#include "os/report.h"

#define TRACE_DEPTH 31

struct trace {
    size_t depth;
    uintptr_t frames[TRACE_DEPTH];
};

/* Each frame is printed as MODULE+0xOFFSET, an address within its call. Adds nothing if there are
 * none. */
INTERNAL void report_add_stack(struct report *report, const char *heading, const uintptr_t *frames,
                               size_t depth);

/* The calling thread's stack, and those that a sampler has for the address. */
INTERNAL void report_add_known_stacks(struct report *report, const void *address);

#endif
