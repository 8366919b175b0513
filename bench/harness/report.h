/* The parts of the report beside the tables. Both write the loaded results to stdout. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

void print_targets(void);
void print_chart(void);

#endif
