/* Where the shale command leaves requests, by writing to the memory of the process.
 *
 * Requests are numbered from 1, and lie in a ring. The command writes a whole slot, and only then
 * stores its number in the low half of `requests.count`, which posts it. So a command that dies
 * half way has posted nothing, and the next one takes the same number.
 *
 * No atomic update can be made from outside, so commands take turns by a file lock. Those in two
 * containers may not share the lock. The seal then shows a slot that they have mixed, which is
 * skipped, and a command that finds another's seal on the answer asks again. A request that is
 * carried out twice does no more than it did once. */
#ifndef SHALE_OBSERVE_MAILBOX_H
#define SHALE_OBSERVE_MAILBOX_H

#include "base/compiler.h"

#define MAILBOX_SLOTS 8

enum request_kind { REQUEST_TRIM = 1, REQUEST_SET, REQUEST_START_PROFILE, REQUEST_STOP_PROFILE };

struct request {
    uint64_t seal;
    uint32_t number;
    uint32_t kind;
    char name[32];
    char value[64];
};

/* The error with which a set-uid program answers every request. */
#define REQUEST_PRIVILEGED UINT64_MAX

struct answer {
    _Atomic uint64_t error;  /* 0, or an errno value. */
    _Atomic uint64_t result; /* The bytes that a trim gave back, or a setting's new value. */
    _Atomic uint64_t seal;   /* The request's, or 0 if it was skipped. */
};

struct mailbox {
    _Atomic uint32_t answered; /* The last number, stored after its answer. */
    _Atomic uint64_t slots[MAILBOX_SLOTS][sizeof(struct request) / sizeof(uint64_t)];
    struct answer answers[MAILBOX_SLOTS];
};

INTERNAL struct mailbox mailbox;

/* How many requests await an answer. Numbers that make no sense mean none. */
static inline uint32_t mailbox_standing(uint32_t posted, uint32_t answered) {
    return posted - answered <= MAILBOX_SLOTS ? posted - answered : 0;
}

/* FNV-1a of all but the seal itself. Never 0. */
static inline uint64_t request_seal(const struct request *request) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t index = sizeof request->seal; index < sizeof *request; index++)
        hash = (hash ^ ((const unsigned char *)request)[index]) * UINT64_C(0x100000001b3);
    return hash | 1;
}

#endif
