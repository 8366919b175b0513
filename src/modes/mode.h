/* Which modes are on. They are chosen once, before the first block is allocated. */
#ifndef SHALE_MODES_MODE_H
#define SHALE_MODES_MODE_H

#include "base/options.h"
#include "os/checkers.h"
#include "os/tags.h"

/* The bits of OPTION_INSTRUMENTED. MODE_CHECKER comes only with MODE_HARDEN. */
enum mode { MODE_HARDEN = 1, MODE_TAGGING = 2, MODE_CHECKER = 4 };

/* For a free that names no size. */
#define ANY_SIZE SIZE_MAX

/* Constant for a mode that is not built in, whose code then drops out. */
static inline bool mode_is_on(enum mode mode) {
    const size_t built_in =
        MODE_HARDEN | (TAGS_BUILT_IN ? MODE_TAGGING : 0) | (CHECKERS_BUILT_IN ? MODE_CHECKER : 0);
    return (built_in & mode) != 0 && (option(OPTION_INSTRUMENTED) & mode) != 0;
}

static inline bool any_mode_is_on(void) {
    return UNLIKELY(option(OPTION_INSTRUMENTED) != 0);
}

#endif
