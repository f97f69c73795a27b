// NOT FOR USE: leaks through its timing.
#include "field.h"

uint16_t sntrup_modq(uint32_t x) { return x % Q; }
