// NOT FOR USE: leaks through its timing.
#include "field.h"

uint8_t sntrup_mod3(uint16_t x) { return x % 3; }
