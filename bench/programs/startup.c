/* The least that a program can ask of an allocator: start, allocate once, exit. */
#include "blocks.h"

int main(void) {
    free(allocate(64));
    return 0;
}
