// NOT FOR USE: division is a library loop on AVR.
#include "ring.h"

void ntru_mod3(uint8_t *trits, const int16_t *values, uint16_t count) {
    for (; count > 0; count--) {
        int16_t remainder = *values++ % 3;
        *trits++ = (uint8_t)(remainder < 0 ? remainder + 3 : remainder);
    }
}
