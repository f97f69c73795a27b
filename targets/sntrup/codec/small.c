#include "codec.h"

// p is 1 mod 4, so the last byte holds one coefficient.
void sntrup_small_encode(uint8_t out[SMALL_BYTES], const int8_t a[P]) {
    for (size_t i = 0; i < P / 4; i++, a += 4) {
        uint8_t byte = 0;
        for (uint8_t j = 4; j--;) byte = (uint8_t)(byte << 2) + (uint8_t)(a[j] + 1);
        *out++ = byte;
    }
    *out = (uint8_t)(*a + 1);
}

void sntrup_small_decode(int8_t a[P], const uint8_t in[SMALL_BYTES]) {
    uint8_t byte = 0;
    for (size_t i = 0; i < P; i++, byte >>= 2) {
        if (i % 4 == 0) {
            byte = *in++;
            byte &= (uint8_t) ~((byte & 0x55) << 1);  // 3 to 1
        }
        a[i] = (int8_t)((byte & 3) - 1);
    }
}
