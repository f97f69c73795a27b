#include "ring.h"

// x^(p + i) = x^i + x^(i + 1).
void sntrup_rq_fold(uint16_t out[P], const uint16_t product[2 * P]) {
    uint16_t previous = 0;
    for (const uint16_t *end = product + P; product < end; product++) {
        uint32_t sum = (uint32_t)product[0] + previous;
        previous = product[P];
        *out++ = sntrup_modq(sum + previous);
    }
}

void sntrup_r3_fold(int8_t out[P], const uint8_t product[2 * P]) {
    uint8_t previous = 0;
    for (const uint8_t *end = product + P; product < end; product++) {
        uint16_t sum = product[0] + previous;
        previous = product[P];
        *out++ = centre_mod3(sum + previous);
    }
}
