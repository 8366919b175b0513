/* Whether a program fills its large blocks or barely touches them, judged from what it left in one.
 * Either guess is safe: it only chooses between two ways to the same result. */
#ifndef SHALE_PAGES_FILLING_H
#define SHALE_PAGES_FILLING_H

#include "base/compiler.h"

/* Zeroes held, written units. A long run that looks unused is purged instead, and so stays lazy. */
INTERNAL void filling_clear(char *start, size_t size);

/* For a span that is about to be freed. Each byte that was filled earns one of huge pages. */
INTERNAL void filling_note(const char *span, size_t size);

/* Spends what filled blocks have earned, if that is enough for a new span to get huge pages. */
INTERNAL bool filling_spend(size_t size);

#endif
