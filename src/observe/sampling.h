/* Which samplers are at work. The slow paths test this one word. */
#ifndef SHALE_OBSERVE_SAMPLING_H
#define SHALE_OBSERVE_SAMPLING_H

#include "base/counter.h"

enum sampling {
    SAMPLING_PROFILE = 1,
    SAMPLING_GUARD = 2,
    SAMPLING_BEGUN = 4 /* One has been on, so any block may be a sample. */
};

INTERNAL counter sampling_state;

ALWAYS_INLINE bool sampling_has(unsigned any_of) {
    return UNLIKELY((counter_get(&sampling_state) & any_of) != 0);
}

ALWAYS_INLINE bool sampling_is_on(void) {
    return sampling_has(SAMPLING_PROFILE | SAMPLING_GUARD);
}

INTERNAL void sampling_switch(enum sampling sampler, bool on);

#endif
