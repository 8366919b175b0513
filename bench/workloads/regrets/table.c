/* Fills a table of 256 MiB and updates it at random, as a game's search does. Each place depends on
 * what the last one held, so the processor cannot overlap its misses in the TLB. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { INDEX_BITS = 25, UPDATES = 3000000 };

int main(void) {
    const size_t count = (size_t)1 << INDEX_BITS;
    uint64_t *table = malloc(count * sizeof *table);
    if (!table) {
        perror("table");
        return 1;
    }
    for (size_t index = 0; index < count; index++) {
        table[index] = index;
    }
    uint64_t state = 1;
    uint64_t sum = 0;
    for (int update = 0; update < UPDATES; update++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        sum += table[(state + (sum << 32)) >> (64 - INDEX_BITS)] ^= state;
    }
    printf("%" PRIu64 "\n", sum);
    free(table);
    return 0;
}
