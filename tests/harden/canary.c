/* Prints the bytes that follow an empty block, which in the hardened mode are a secret. */
#include "allocator.h"

int main(void) {
    prove_allocator();
    const unsigned char *const block = shale_malloc(0);
    for (size_t offset = 0; offset < 8; offset++)
        printf("%02x", block[offset]);
    return puts("") < 0;
}
