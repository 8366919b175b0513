/* Where every reading of a heap starts. On Linux an ELF note leads the shale command to it, so a
 * process does nothing to be observed, and stripping it changes nothing. */
#ifndef SHALE_OBSERVE_ANCHOR_H
#define SHALE_OBSERVE_ANCHOR_H

#include "base/options.h"
#include "observe/profile_records.h"
#include "observe/survey.h"

/* The note's owner and type. It holds, in 32 bits, the distance to a pointer to the anchor. */
#define ANCHOR_NOTE_NAME "Shale"
#define ANCHOR_NOTE_TYPE 1

/* The same in every version, so that any command can tell a heap that it cannot read. */
struct anchor_identity {
    char version[16];
    uint64_t layouts[3];
};

#define ANCHOR_LAYOUT (sizeof(struct anchor) << 8 ^ OPTION_COUNT)
#define ANCHOR_IDENTITY                                                                            \
    {                                                                                              \
        SHALE_VERSION, {                                                                           \
            ANCHOR_LAYOUT, SURVEY_LAYOUT, PROFILE_LAYOUT                                           \
        }                                                                                          \
    }

struct anchor {
    struct anchor_identity identity;
    const counter *options;
    const struct profile_records *profile;
    struct survey_roots heap;
};

INTERNAL struct anchor own_anchor;

#endif
