#include "modes/seal.h"

#include "os/guard.h"

INTERNAL_DEFINITION struct secrets seal_secrets;

/* One step of the SplitMix64 generator. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* A write of the very byte that is there cannot be seen. So no zero, ASCII, small negative number
 * or favourite fill pattern is ever chosen. Eight such bytes make no valid pointer either. */
static uint64_t unusual_byte(uint64_t *state) {
    static const uint8_t favourites[] = {0xa5, 0xab, 0xad, 0xba, 0xbe, 0xca, 0xcd, 0xde, 0xef};
    for (;;) {
        const uint64_t byte = 0x81 + next_random(state) % (0xf0 - 0x81);
        bool usual = byte >> 4 == (byte & 15);
        for (size_t index = 0; index < sizeof favourites; index++)
            usual |= byte == favourites[index];
        if (!usual)
            return byte;
    }
}

/* Random bits, with unusual bytes in the lowest `count` places. */
static uint64_t unusual_word(uint64_t *state, unsigned count) {
    uint64_t word = next_random(state);
    while (count-- > 0)
        word = word << 8 | unusual_byte(state);
    return word;
}

void seal_choose_secrets(void) {
    static counter seed;
    counter_replace(&seed, 0, larger(os_random(), 1));
    uint64_t state = counter_get(&seed);
    counter_set(&seal_secrets.seal, unusual_word(&state, 2));
    counter_set(&seal_secrets.canary, unusual_word(&state, 8));
    counter_set(&seal_secrets.poison, unusual_byte(&state) * UINT64_C(0x0101010101010101));
}
