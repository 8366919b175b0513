#include "summary.h"

#include <math.h>
#include <stdlib.h>

/* Three values each of one and the same thing fall wholly apart one time in ten. */
enum { FEWEST_TO_TELL_APART = 4 };

static int compare_values(const void *left, const void *right) {
    const double first = *(const double *)left;
    const double second = *(const double *)right;
    return (first > second) - (first < second);
}

/* How many values can be dropped from each end. Each value falls below the true median as a coin
 * falls heads, so this adds up the binomial tail for as long as it stays within 2.5%. */
static size_t values_to_drop(size_t count) {
    double log_chance = (double)count * log(0.5);
    double tail = exp(log_chance);
    for (size_t below = 1;; below++) {
        log_chance += log((double)(count - below + 1) / (double)below);
        tail += exp(log_chance);
        if (tail > 0.025) {
            return below - 1;
        }
    }
}

struct summary summarise(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
    const size_t dropped = values_to_drop(count);
    return (struct summary){.count = count,
                            .median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                            .low = values[dropped],
                            .high = values[count - 1 - dropped]};
}

double spread_percent(struct summary summary) {
    return summary.median > 0 ? 50 * (summary.high - summary.low) / summary.median : 0;
}

bool within_noise(struct summary first, struct summary second) {
    return first.count < FEWEST_TO_TELL_APART || second.count < FEWEST_TO_TELL_APART ||
           (first.low <= second.high && second.low <= first.high);
}
