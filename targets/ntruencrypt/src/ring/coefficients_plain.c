// NOT FOR USE: a branch for each coefficient, and a comparison that stops at the first difference.
#include "ring.h"

void ntru_center(uint16_t *values, uint16_t count) {
    for (; count > 0; count--, values++) {
        *values %= NTRU_Q;
        if (*values >= NTRU_Q / 2) *values -= NTRU_Q;
    }
}

uint8_t ntru_any_nonzero(const uint16_t *values, uint16_t count) {
    for (; count > 0; count--) {
        if (*values++ % NTRU_Q != 0) return 0xff;
    }
    return 0;
}

uint8_t ntru_is_lopsided(const uint8_t *trits, uint16_t count, uint16_t least) {
    uint16_t ones = 0, twos = 0;
    for (uint16_t i = 0; i < count; i++) {
        if (trits[i] == 1) ones++;
        if (trits[i] == 2) twos++;
    }
    return ones < least || twos < least || count - ones - twos < least ? 0xff : 0;
}

void ntru_add_trits(uint8_t *trits, const uint8_t *addend, uint16_t count) {
    for (; count > 0; count--, trits++) {
        *trits += *addend++;
        if (*trits >= 3) *trits -= 3;
    }
}

void ntru_subtract_trits(uint8_t *trits, const uint8_t *subtrahend, uint16_t count) {
    for (; count > 0; count--, trits++) {
        if (*trits < *subtrahend) *trits += 3;
        *trits -= *subtrahend++;
    }
}
