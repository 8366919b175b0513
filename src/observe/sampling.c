#include "observe/sampling.h"

#include "core/tick.h"
#include "observe/profile.h"

INTERNAL_DEFINITION counter sampling_state;

/* Of two threads that switch at once, the later to set the picks sees both changes. */
void sampling_switch(enum sampling sampler, bool on) {
    if (on)
        atomic_fetch_or(&sampling_state, (size_t)sampler | SAMPLING_BEGUN);
    else
        atomic_fetch_and(&sampling_state, ~(size_t)sampler);
    size_t state;
    do {
        state = atomic_load(&sampling_state);
        if (state & SAMPLING_PROFILE)
            tick_set_picking(PROFILE_ODDS, PROFILE_SHORT_MAX);
        else
            tick_set_picking(state & SAMPLING_GUARD ? GUARD_ODDS : 0, SMALL_MAX);
    } while (atomic_fetch_or(&sampling_state, 0) != state);
}
