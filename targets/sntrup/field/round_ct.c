#include "field.h"

// y * 21846 >> 16 is y / 3 for y < 2^15.
uint16_t sntrup_round(uint16_t x) {
    return (uint16_t)(product32(reduce_once(x + HALF_Q, Q) + 1, 21846) >> 16);
}
