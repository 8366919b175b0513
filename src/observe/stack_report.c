#include "observe/stack_report.h"

#include "observe/guard.h"
#include "observe/profile.h"
#include "observe/profiling.h"

void report_add_stack(struct report *report, const char *heading, const uintptr_t *frames,
                      size_t depth) {
    if (depth == 0)
        return;
    report_add(report, "  ");
    report_add(report, heading);
    report_add(report, ":\n");
    for (size_t index = 0; index < depth; index++) {
        uintptr_t instruction = frames[index] - 1;
        const char *const module = os_module_of(&instruction);
        report_add(report, "    #");
        report_add_number(report, index, 10);
        report_add(report, " ");
        report_add(report, module != NULL ? module : "");
        report_add(report, module != NULL ? "+0x" : "0x");
        report_add_number(report, instruction, 16);
        report_add(report, "\n");
    }
}

void report_add_known_stacks(struct report *report, const void *address) {
    uintptr_t frames[TRACE_DEPTH];
    report_add_stack(report, "detected at", frames, os_capture_stack(frames, TRACE_DEPTH));
    if (guard_owns(address))
        guard_add_stacks(report, address);
    else
        profile_add_stack(report, address);
}
