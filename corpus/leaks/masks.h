// What the fixed forms are made of. A mask is all ones or all zeros.
#ifndef MASKS_H
#define MASKS_H

#include <stdint.h>

// The optimiser knows nothing about the result, so it cannot see that a value is only 0 or 1.
static inline uint8_t opaque8(uint8_t x) {
    __asm__ volatile("" : "+r"(x));
    return x;
}

static inline uint16_t opaque16(uint16_t x) {
    __asm__ volatile("" : "+r"(x));
    return x;
}

// All ones if bit 0 is set.
static inline uint8_t mask8(uint8_t bit) { return -opaque8(bit & 1); }
static inline uint16_t mask16(uint8_t bit) { return -opaque16(bit & 1); }
static inline uint32_t mask32(uint8_t bit) { return (uint32_t)mask16(bit) << 16 | mask16(bit); }

// 1 if a < b, else 0. C has no way to ask for the carry without inviting a branch.
static inline uint8_t below(uint16_t a, uint16_t b) {
    uint8_t carry;
    __asm__("cp %A1, %A2\n\tcpc %B1, %B2\n\tclr %0\n\trol %0" : "=r"(carry) : "r"(a), "r"(b));
    return carry;
}

static inline uint16_t select16(uint8_t bit, uint16_t if_set, uint16_t if_clear) {
    return if_clear ^ ((if_set ^ if_clear) & mask16(bit));
}

static inline uint32_t multiply(uint16_t a, uint16_t b) {
#ifdef __AVR_HAVE_MUL__
    return (uint32_t)a * b;
#else
    uint32_t product = 0, addend = a;
    // With a visible count, -O3 unrolls this past a small core's flash.
    for (uint8_t i = opaque8(16); i; i--, b >>= 1, addend <<= 1) product += addend & mask32(b);
    return product;
#endif
}

#endif
