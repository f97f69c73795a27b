// NOT FOR USE: leaks through its timing.
#include "verify.h"

uint8_t sntrup_compare(const uint8_t *a, const uint8_t *b, size_t n) {
    return memcmp(a, b, n) == 0 ? 0 : 0xff;
}
