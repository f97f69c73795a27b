// NOT FOR USE: leaks through its timing.
#include "field.h"

uint16_t sntrup_round(uint16_t x) {
    uint16_t shifted = x + HALF_Q;
    if (shifted >= Q) shifted -= Q;
    return (shifted + 1) / 3;
}
