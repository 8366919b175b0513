#include "modes/profile.h"

void profile_note_allocation(void *block, size_t size) {
    (void)block;
    (void)size;
}

void profile_note_free(void *block) {
    (void)block;
}
