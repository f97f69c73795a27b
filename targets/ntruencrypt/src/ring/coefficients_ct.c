#include "../ct.h"
#include "ring.h"

void ntru_center(uint16_t *values, uint16_t count) {
    for (; count > 0; count--, values++) {
        *values = hide16((*values + NTRU_Q / 2) & (NTRU_Q - 1)) - NTRU_Q / 2;
    }
}

uint8_t ntru_any_nonzero(const uint16_t *values, uint16_t count) {
    uint16_t seen = 0;
    for (; count > 0; count--) seen = hide16(seen | *values++);
    return nonzero_mask(seen & (NTRU_Q - 1));
}

uint8_t ntru_is_lopsided(const uint8_t *trits, uint16_t count, uint16_t least) {
    uint16_t ones = 0, twos = 0;
    for (uint16_t i = 0; i < count; i++) {
        ones += hide8(trits[i] & 1);
        twos += hide8(trits[i] >> 1);
    }
    uint16_t zeros = count - ones - twos;
    return below_mask(zeros, least) | below_mask(ones, least) | below_mask(twos, least);
}

void ntru_add_trits(uint8_t *trits, const uint8_t *addend, uint16_t count) {
    for (; count > 0; count--, trits++) *trits = reduce_once8(*trits + *addend++, 3);
}

void ntru_subtract_trits(uint8_t *trits, const uint8_t *subtrahend, uint16_t count) {
    for (; count > 0; count--, trits++) *trits = reduce_once8(*trits + 3 - *subtrahend++, 3);
}
