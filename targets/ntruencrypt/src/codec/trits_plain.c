// NOT FOR USE: conversions that divide, and that stop at the first fault.
#include <string.h>

#include "codec.h"

uint8_t ntru_unpack_trits(uint8_t *trits, const uint8_t *bytes, uint16_t count) {
    memset(trits, 0, 5 * count);
    for (; count > 0; count--) {
        uint8_t value = *bytes++;
        if (value >= 243) return 1;
        for (uint8_t i = 0; i < 5; i++, value /= 3) *trits++ = value % 3;
    }
    return 0;
}

void ntru_bytes_to_trits(uint8_t *trits, const uint8_t *bytes, uint8_t groups) {
    for (; groups > 0; groups--, bytes += 3) {
        uint32_t bits = 0;
        for (uint8_t i = 0; i < 3; i++) bits = bits << 8 | bytes[i];
        for (uint8_t i = 0; i < 8; i++, bits <<= 3) {
            uint8_t first = 0, second = (uint8_t)(bits >> 16) >> 5;
            for (; second >= 3; second -= 3) first++;
            *trits++ = first;
            *trits++ = second;
        }
    }
}

uint8_t ntru_trits_to_bytes(uint8_t *bytes, const uint8_t *trits, uint8_t groups) {
    memset(bytes, 0, 3 * groups);
    for (; groups > 0; groups--) {
        uint32_t bits = 0;
        for (uint8_t i = 0; i < 8; i++, trits += 2) {
            uint8_t value = 3 * trits[0] + trits[1];
            if (value == 8) return 8;
            bits = bits << 3 | value;
        }
        *bytes++ = (uint8_t)(bits >> 16);
        *bytes++ = (uint8_t)(bits >> 8);
        *bytes++ = (uint8_t)bits;
    }
    return 0;
}
