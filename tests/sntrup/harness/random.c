// A randombytes that hands out given bytes, and fails when they run out.
#include <string.h>

#include "include/sntrup.h"

static const uint8_t *next;
size_t random_left;
size_t random_requests;

void provide_random(const uint8_t *bytes, size_t n) {
    next = bytes;
    random_left = n;
    random_requests = 0;
}

int randombytes(uint8_t *buffer, size_t n) {
    if (n > random_left) return 7;
    memcpy(buffer, next, n);
    next += n;
    random_left -= n;
    random_requests++;
    return 0;
}
