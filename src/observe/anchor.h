/* Where every reading of a heap starts. On Linux an ELF note leads the shale command to it, so a
 * process does nothing to be observed, and stripping it changes nothing. */
#ifndef SHALE_OBSERVE_ANCHOR_H
#define SHALE_OBSERVE_ANCHOR_H

#include "base/options.h"
#include "observe/mailbox.h"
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

#define ANCHOR_LAYOUT (sizeof(struct mailbox) << 24 ^ sizeof(struct anchor) << 8 ^ OPTION_COUNT)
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
    const struct mailbox *mailbox;
    const counter *posted; /* In its low half. */
};

INTERNAL struct anchor own_anchor;

/* The settings in force. SHALE_PROFILE counts as on for as long as samples are taken. */
static inline void anchor_read_settings(struct reader *reader, const struct anchor *anchor,
                                        size_t values[SETTING_COUNT]) {
    for (size_t which = 0; which < SETTING_COUNT; which++)
        values[which] = READ_FIELD(reader, anchor->options[which]);
    const uint64_t state = READ_FIELD(reader, anchor->profile->state);
    values[OPTION_PROFILE] = state == PROFILE_WHOLE || state == PROFILE_SWITCHED_ON;
}

#endif
