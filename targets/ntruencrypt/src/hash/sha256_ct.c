#include "hash.h"
#include "sha256_constants.h"
#include "words.h"

static const uint32_t constants[64] = {NTRU_SHA256_CONSTANTS};

// Right rotations by 2, 13 and 22.
NTRU_INLINE uint32_t big_sigma0(uint32_t x) {
    return right1(right1(x)) ^ left1(left1(left1(swap16(x)) ^ left8(x)));
}

// Right rotations by 6, 11 and 25.
NTRU_INLINE uint32_t big_sigma1(uint32_t x) {
    uint32_t by8 = right8(x);
    return left1(left1(by8)) ^ right1(right1(right1(by8)) ^ left8(x));
}

// Right rotations by 7 and 18, and a shift by 3.
NTRU_INLINE uint32_t small_sigma0(uint32_t x) {
    return left1(right8(x)) ^ right1(right1(swap16(x))) ^ apart(apart(x >> 1) >> 1) >> 1;
}

// Right rotations by 17 and 19, and a shift by 10.
NTRU_INLINE uint32_t small_sigma1(uint32_t x) {
    uint32_t by17 = right1(swap16(x));
    return by17 ^ right1(right1(by17)) ^ apart(apart(x >> 8) >> 1) >> 1;
}

void ntru_sha256_compress(uint32_t state[8], const uint8_t block[NTRU_BLOCK_BYTES]) {
    // h down to a, then the schedule. Round t finds its eight variables at window[t], and leaves
    // the new `a` in place of the schedule word that it used, so nothing is ever moved.
    enum { H, G, F, E, D, C, B, A, WORD };
    uint32_t window[8 + 64];
    uint32_t *w = window + 8;
    for (uint8_t t = 0; t < 16; t++, block += 4) *w++ = load_big_endian(block);
    for (w = window + 8; w != window + 8 + 48; w++) {
        w[16] = small_sigma1(w[14]) + w[9] + small_sigma0(w[1]) + w[0];
    }
    for (uint8_t i = 0; i < 8; i++) window[A - i] = state[i];

    w = window;
    for (uint8_t t = 0; t < 64; t++, w++) {
        uint32_t sum = big_sigma1(w[E]) + (w[G] ^ (w[E] & (w[F] ^ w[G])));
        sum += w[H] + constants[t] + w[WORD];
        w[D] += sum;
        w[WORD] = sum + big_sigma0(w[A]) + (w[B] ^ ((w[A] ^ w[B]) & (w[B] ^ w[C])));
    }
    for (uint8_t i = 0; i < 8; i++) state[i] += window[64 + A - i];
    wipe(window, sizeof window);
}
