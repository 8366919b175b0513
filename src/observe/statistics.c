#include "observe/statistics.h"

#include "observe/anchor.h"

void statistics_gather(shale_statistics *statistics) {
    struct reader reader = {.read = read_own_memory};
    struct survey_roots roots = own_anchor.heap;
    roots.os_calls = os_call_counter(0);
    survey_heap(&reader, &roots, statistics);
}
