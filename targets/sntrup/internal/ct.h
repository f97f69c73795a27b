// Building blocks of the constant-time C. A mask is all zeros or all ones.
#ifndef SNTRUP_CT_H
#define SNTRUP_CT_H

#include <stdint.h>
#include <string.h>

// clang before 16 never defines __AVR_HAVE_MUL__, but every AVR with over 4 KB of RAM can multiply.
#if defined(__AVR__) && !defined(__AVR_HAVE_MUL__)
#include <avr/io.h>
#if RAMEND <= 0x1000
#define SNTRUP_NO_MULTIPLIER
#endif
#endif

#define INLINE static inline __attribute__((always_inline))

// A compiler that can tell that a value is a mask may turn its use into a branch or a product.
INLINE uint8_t opaque8(uint8_t x) {
    __asm__("" : "+r"(x));
    return x;
}

INLINE uint16_t opaque16(uint16_t x) {
    __asm__("" : "+r"(x));
    return x;
}

INLINE uint8_t high_byte(uint16_t x) { return (uint8_t)(x >> 8); }

INLINE uint8_t top_bit_mask(uint8_t x) { return opaque8((uint8_t)((int8_t)opaque8(x) >> 7)); }

INLINE uint16_t top_bit_mask16(uint16_t x) {
    return opaque16((uint16_t)((int16_t)opaque16(x) >> 15));
}

INLINE uint8_t nonzero_mask(uint8_t x) {
    return opaque8(high_byte(opaque16((uint16_t)(0U - opaque8(x)))));
}

// Without the inner barrier this is a product by 257, and on an ATtiny a call of libgcc's loop.
INLINE uint16_t widen_mask(uint8_t mask) {
    return opaque16((uint16_t)((uint16_t)opaque8(mask) << 8 | mask));
}

// x mod m, for x < 2m and m <= 2^15.
INLINE uint16_t reduce_once(uint16_t x, uint16_t m) {
    x -= m;
    return x + (m & top_bit_mask16(x));
}

// Unsigned on purpose: libgcc's signed widening products branch on the sign.
INLINE uint32_t product32(uint16_t a, uint16_t b) {
#ifdef SNTRUP_NO_MULTIPLIER
    // Without a multiplier, libgcc's loop stops at the operand's highest bit.
    uint32_t sum = 0;
    for (uint8_t i = 0; i < 16; i++) {
        sum = (sum << 1) + (a & top_bit_mask16(b));
        b <<= 1;
    }
    return sum;
#else
    return (uint32_t)opaque16(a) * opaque16(b);
#endif
}

INLINE uint16_t product16(uint16_t a, uint16_t b) {
#ifdef SNTRUP_NO_MULTIPLIER
    return (uint16_t)product32(a, b);
#else
    return (uint16_t)((unsigned)a * b);
#endif
}

// The barrier keeps the compiler from dropping a store to memory that is about to die.
INLINE void wipe(void *memory, size_t n) {
    memset(memory, 0, n);
    __asm__ __volatile__("" : : "r"(memory) : "memory");
}

#endif
