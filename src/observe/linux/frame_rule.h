/* Reads the unwind tables (.eh_frame) that compilers emit for all code, with or without frame
 * pointers. Only three registers are followed: the stack pointer, the frame pointer and the return
 * address. */
#ifndef SHALE_OBSERVE_LINUX_FRAME_RULE_H
#define SHALE_OBSERVE_LINUX_FRAME_RULE_H

#include "base/compiler.h"

/* How to get from a frame to its caller's. The frame's top, DWARF's "canonical frame address", is
 * the caller's stack pointer. Distances are in words, and a rule of all zeroes ends the stack. */
union frame_rule {
    struct {
        uint64_t from_frame_pointer : 1; /* Or else from the stack pointer. */
        uint64_t top : 21;               /* Above that register. */
        uint64_t return_address : 21;    /* Below the top. */
        uint64_t frame_pointer : 21;     /* Likewise, or 0 if the register is unchanged. */
    } words;
    uint64_t packed;
};

/* `index` is the .eh_frame_hdr of the module that holds the instruction. */
INTERNAL union frame_rule frame_rule_at(const uint8_t *index, uintptr_t instruction);

#endif
