#include "hash.h"
#include "words.h"

void ntru_sha1_compress(uint32_t state[5], const uint8_t block[NTRU_BLOCK_BYTES]) {
    // e, d, c, b, a, then the schedule. Round t finds its five variables at window[t], and leaves
    // the new `a` in place of the schedule word that it used, so nothing is ever moved.
    uint32_t window[5 + 80];
    uint32_t *w = window + 5;
    for (uint8_t t = 0; t < 16; t++, block += 4) *w++ = load_big_endian(block);
    for (w = window + 5; w != window + 5 + 64; w++) w[16] = left1(w[13] ^ w[8] ^ w[2] ^ w[0]);
    for (uint8_t i = 0; i < 5; i++) window[4 - i] = state[i];

    w = window;
    for (uint8_t t = 0; t < 80; t++, w++) {
        uint32_t b = w[3], c = w[2], d = w[1], sum;
        if (t < 20) {
            sum = (d ^ (b & (c ^ d))) + 0x5a827999;
        } else if (t < 40) {
            sum = (b ^ c ^ d) + 0x6ed9eba1;
        } else if (t < 60) {
            sum = (c ^ ((b ^ c) & (c ^ d))) + 0x8f1bbcdc;
        } else {
            sum = (b ^ c ^ d) + 0xca62c1d6;
        }
        w[3] = right1(right1(b));
        w[5] += sum + w[0] + right1(right1(right1(left8(w[4]))));
    }
    for (uint8_t i = 0; i < 5; i++) state[i] += window[80 + 4 - i];
    wipe(window, sizeof window);
}
