// NOT FOR USE: leaks through its timing.
#include "verify.h"

uint8_t sntrup_weight(const int8_t *r, size_t n, uint16_t weight) {
    for (size_t i = 0; i < n; i++) {
        if (r[i] == 0) continue;
        if (weight == 0) return 0xff;
        weight--;
    }
    return weight == 0 ? 0 : 0xff;
}

void sntrup_replace(uint8_t *to, const uint8_t *from, size_t n, uint8_t mask) {
    if (mask) memcpy(to, from, n);
}
