// NOT FOR USE: leaks through its timing.
#include "codec.h"

void sntrup_split(uint16_t digits[2], uint16_t high, uint16_t low, const struct sntrup_pair *pair) {
    uint32_t value = ((uint32_t)high << 8 * pair->bytes) + low;
    digits[0] = value % pair->first_radix;
    digits[1] = (uint16_t)(value / pair->first_radix) % pair->second_radix;
}
