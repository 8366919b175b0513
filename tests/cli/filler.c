/* Fills 64 MiB from an allocator that preloading cannot replace, since it is linked statically. */
#include <stdlib.h>

int main(void) {
    const size_t size = (size_t)64 << 20;
    volatile char *block = malloc(size);
    for (size_t offset = 0; block && offset < size; offset += 4096) {
        block[offset] = 1;
    }
    return block == NULL;
}
