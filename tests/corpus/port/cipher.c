#include "port.h"

void whiten(uint8_t block[TAG_BYTES], const uint8_t key[TAG_BYTES]) {
    for (uint8_t i = 0; i < TAG_BYTES; i++) block[i] ^= key[i];
}

uint8_t check_tag(const uint8_t *tag, const uint8_t *expected) {
    for (uint8_t i = 0; i < TAG_BYTES; i++)
        if (tag[i] != expected[i]) return 0;
    return 1;
}
