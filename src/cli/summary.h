/* What repeated measurements say, with no assumption about the shape of their noise. */
#ifndef SHALE_CLI_SUMMARY_H
#define SHALE_CLI_SUMMARY_H

#include <stdbool.h>
#include <stddef.h>

/* From six values on, the true median lies between low and high with 95% confidence or more.
 * With fewer than nine, those are simply the least and the greatest value. */
struct summary {
    size_t count;
    double median;
    double low;
    double high;
};

/* Sorts the values, of which there must be at least one. */
struct summary summarise(double *values, size_t count);

/* Half the distance from low to high, as a percentage of the median. */
double spread_percent(struct summary summary);

/* Whether the two intervals overlap, or rest on too few values to tell anything apart. */
bool within_noise(struct summary first, struct summary second);

#endif
