// Each function tries a reduction on every input, and returns how many it got right. The right
// value is kept by counting, so no other reduction is trusted.
#include "field/field.h"

uint32_t count_mod3(void) {
    uint32_t right = 0;
    uint8_t residue = 0;
    uint16_t x = 0;
    do {
        right += sntrup_mod3(x) == residue;
        if (++residue == 3) residue = 0;
    } while (++x);
    return right;
}

uint32_t count_modq(void) {
    uint32_t right = 0;
    uint16_t residue = 0;
    for (uint32_t x = 0; x < UINT32_C(1) << 21; x++) {
        if (sntrup_modq(x) == residue) right++;
        if (++residue == Q) residue = 0;
    }
    return right;
}

uint32_t count_round(void) {
    uint32_t right = 0;
    for (int centred = -HALF_Q; centred <= HALF_Q; centred++) {
        uint16_t digit = sntrup_round((uint16_t)(centred < 0 ? centred + Q : centred));
        int error = 3 * (int)digit - HALF_Q - centred;
        right += error >= -1 && error <= 1;
    }
    return right;
}
