/* The report in Prometheus's text format. */
#ifndef SHALE_CLI_PROMETHEUS_H
#define SHALE_CLI_PROMETHEUS_H

#include "observe/report.h"

void write_prometheus(struct writer *writer, const struct heap_report *report);

#endif
