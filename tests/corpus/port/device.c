#include "port.h"

uint8_t device_key[TAG_BYTES];

uint8_t unlock(const uint8_t *tag) { return check_tag(tag, device_key); }

// The first byte of a key says how many rounds to run.
void expand(uint8_t key[1 + TAG_BYTES], const uint8_t seed[TAG_BYTES]) {
    key[0] = 3;
    for (uint8_t i = 0; i < TAG_BYTES; i++) key[1 + i] = ~seed[i];
}

void encrypt(uint8_t block[TAG_BYTES], const uint8_t key[1 + TAG_BYTES]) {
    for (uint8_t round = 0; round < key[0]; round++) whiten(block, key + 1);
}

uint8_t guess(int (*rng)(void *, uint8_t *, size_t), void *context) {
    uint8_t tag[TAG_BYTES];
    if (rng(context, tag, sizeof tag) != 1) return 2;
    return unlock(tag);
}

__attribute__((noinline)) uint8_t difference(const uint8_t *tag) {
    uint8_t bits = 0;
    for (uint8_t i = 0; i < TAG_BYTES; i++) bits |= tag[i] ^ device_key[i];
    return bits;
}

void open_message(uint8_t block[TAG_BYTES], const uint8_t *tag) {
    if (!difference(tag)) whiten(block, device_key);
}

int main(void) {
    static uint8_t message[TAG_BYTES];
    whiten(message, device_key);
    return unlock(message);
}
