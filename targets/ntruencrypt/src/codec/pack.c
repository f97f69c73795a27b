// Bit fields, most significant bit first. Nothing here depends on the data for its path.
#include "../ct.h"
#include "codec.h"

// Eight coefficients fill eleven bytes. The last few go through a copy.
#define WHOLE_GROUPS (NTRU_N / 8)
#define TAIL_BYTES (NTRU_CIPHERTEXT_BYTES - 11 * WHOLE_GROUPS)

NTRU_INLINE uint16_t pair(const uint8_t *bytes) {
    return (uint16_t)((uint16_t)bytes[0] << 8 | bytes[1]);
}

// Hidden, since compilers make a skip of moving a single bit.
NTRU_INLINE uint8_t bits_of(uint16_t x, uint8_t mask) { return hide8(hide8((uint8_t)x) & mask); }

static void pack_group(uint8_t *bytes, const uint16_t *c) {
    bytes[0] = (uint8_t)(c[0] >> 3);
    bytes[1] = (uint8_t)(c[0] << 5) | bits_of(c[1] >> 6, 0x1f);
    bytes[2] = (uint8_t)(c[1] << 2) | bits_of(c[2] >> 9, 0x03);
    bytes[3] = (uint8_t)(c[2] >> 1);
    bytes[4] = bits_of((uint16_t)(c[2] << 7), 0x80) | bits_of(c[3] >> 4, 0x7f);
    bytes[5] = (uint8_t)(c[3] << 4) | bits_of(c[4] >> 7, 0x0f);
    bytes[6] = (uint8_t)(c[4] << 1) | bits_of(c[5] >> 10, 0x01);
    bytes[7] = (uint8_t)(c[5] >> 2);
    bytes[8] = (uint8_t)(c[5] << 6) | bits_of(c[6] >> 5, 0x3f);
    bytes[9] = (uint8_t)(c[6] << 3) | bits_of(c[7] >> 8, 0x07);
    bytes[10] = (uint8_t)c[7];
}

// The bits above the eleventh are left as they fall: only the value modulo q matters.
static void unpack_group(uint16_t *c, const uint8_t *bytes) {
    c[0] = pair(bytes) >> 5;
    c[1] = pair(bytes + 1) >> 2;
    c[2] = (uint16_t)(pair(bytes + 2) << 1) | hide8(bytes[4] >> 7);
    c[3] = pair(bytes + 4) >> 4;
    c[4] = pair(bytes + 5) >> 1;
    c[5] = (uint16_t)(pair(bytes + 6) << 2) | hide8(bytes[8] >> 6);
    c[6] = pair(bytes + 8) >> 3;
    c[7] = pair(bytes + 9);
}

void ntru_pack(uint8_t bytes[NTRU_CIPHERTEXT_BYTES], const uint16_t poly[NTRU_POLY_WORDS]) {
    uint8_t tail[11];
    for (uint8_t i = 0; i < WHOLE_GROUPS; i++, bytes += 11, poly += 8) pack_group(bytes, poly);
    pack_group(tail, poly);
    tail[TAIL_BYTES - 1] &= (uint8_t)~NTRU_UNUSED_BITS(11 * NTRU_N);
    memcpy(bytes, tail, TAIL_BYTES);
    wipe(tail, sizeof tail);
}

void ntru_unpack(uint16_t poly[NTRU_POLY_WORDS], const uint8_t bytes[NTRU_CIPHERTEXT_BYTES]) {
    uint8_t tail[11];
    memset(poly + NTRU_N, 0, NTRU_SPARE * sizeof *poly);
    for (uint8_t i = 0; i < WHOLE_GROUPS; i++, bytes += 11, poly += 8) unpack_group(poly, bytes);
    memset(tail, 0, sizeof tail);
    memcpy(tail, bytes, TAIL_BYTES);
    unpack_group(poly, tail);
}

void ntru_pack_mod4(uint8_t bytes[NTRU_MOD4_BYTES], const uint16_t poly[NTRU_POLY_WORDS]) {
    for (uint16_t i = 0; i < NTRU_MOD4_BYTES; i++, poly += 4) {
        uint8_t byte = (uint8_t)poly[0];
        byte = hide8((uint8_t)(byte << 2) | (poly[1] & 3));
        byte = hide8((uint8_t)(byte << 2) | (poly[2] & 3));
        bytes[i] = (uint8_t)(byte << 2) | (poly[3] & 3);
    }
    bytes[NTRU_MOD4_BYTES - 1] &= (uint8_t)~NTRU_UNUSED_BITS(2 * NTRU_N);
}

#if NTRU_KEY_HAS_INDICES

// Bits move up through the window, from the position below into the byte above.
void ntru_pack_positions(uint8_t bytes[NTRU_INDEX_BYTES],
                         const uint16_t positions[NTRU_POSITIONS]) {
    const uint16_t *end = positions + NTRU_POSITIONS;
    uint32_t window = 0;
    uint8_t waiting = 0;
    for (uint16_t i = 0; i < NTRU_INDEX_BYTES; i++) {
        for (uint8_t bit = 0; bit < 8; bit++, waiting--) {
            if (waiting == 0 && positions != end) {
                window |= (uint16_t)(*positions++ << (16 - NTRU_INDEX_BITS));
                waiting = NTRU_INDEX_BITS;
            }
            window <<= 1;
        }
        bytes[i] = (uint8_t)(window >> 16);
    }
}

void ntru_unpack_positions(uint16_t positions[NTRU_POSITIONS],
                           const uint8_t bytes[NTRU_INDEX_BYTES]) {
    uint32_t window = 0;
    uint8_t waiting = 0;
    for (uint16_t i = 0; i < NTRU_POSITIONS; i++) {
        for (uint8_t bit = 0; bit < NTRU_INDEX_BITS; bit++, waiting--) {
            if (waiting == 0) {
                window |= *bytes++;
                waiting = 8;
            }
            window <<= 1;
        }
        positions[i] = (uint16_t)(window >> 8) & ((1 << NTRU_INDEX_BITS) - 1);
    }
}

#endif

void ntru_pack_trits(uint8_t *bytes, const uint8_t *trits, uint16_t count) {
    for (; count > 0; count--, trits += 5) {
        uint8_t byte = 0;
        for (uint8_t i = 5; i-- > 0;) byte = times3(byte) + trits[i];
        *bytes++ = byte;
    }
}
