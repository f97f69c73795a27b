#include "karatsuba.h"

void sntrup_rq_mul(uint16_t a[P], const int8_t b[P]) { sntrup_rq_karatsuba(a, b); }

void sntrup_r3_mul(int8_t a[P], const int8_t b[P]) { sntrup_r3_karatsuba(a, b); }

// Column k of a product of two n-coefficient operands has the terms a[i] * b[k - i] from this i on.
INLINE uint8_t first_term(uint8_t k, uint8_t n) { return k < n ? 0 : k - n + 1; }
INLINE uint8_t term_count(uint8_t k, uint8_t n) { return k < n ? k + 1 : 2 * n - 1 - k; }

// With 16 added to b, every product is one of unsigned bytes. libgcc's signed ones branch.
void sntrup_rq_base(uint32_t columns[2 * RQ_BASE], const uint16_t a[RQ_BASE],
                    const int8_t b[RQ_BASE]) {
    // The bias, less 16 times the coefficients of a that this column has.
    uint32_t start = (uint32_t)RQ_BASE_BIAS_FACTOR * Q;
    for (uint8_t k = 0; k < 2 * RQ_BASE; k++) {
        uint32_t change = a[k < RQ_BASE ? k : k - RQ_BASE];
        change <<= 4;
        start = k < RQ_BASE ? start - change : start + change;
        uint8_t first = first_term(k, RQ_BASE);
        const uint16_t *x = a + first;
        const int8_t *y = b + (k - first) + 1;
        uint32_t low = start;
        uint16_t high = 0;  // at most 20 * 32 * 54
        for (uint8_t left = term_count(k, RQ_BASE); left; left--) {
            uint16_t coefficient = *x++;
            uint8_t factor = (uint8_t)(*--y + 16);
            low += byte_product(factor, (uint8_t)coefficient);
            high += byte_product(factor, high_byte(coefficient));
        }
        columns[k] = low + ((uint32_t)high << 8);
    }
}

void sntrup_r3_base(uint16_t columns[2 * R3_BASE], const uint8_t a[R3_BASE],
                    const uint8_t b[R3_BASE]) {
    for (uint8_t k = 0; k < 2 * R3_BASE; k++) {
        uint8_t first = first_term(k, R3_BASE);
        const uint8_t *x = a + first;
        const uint8_t *y = b + (k - first) + 1;
        uint16_t sum = 0;
        for (uint8_t left = term_count(k, R3_BASE); left; left--) sum += byte_product(*x++, *--y);
        columns[k] = sum;
    }
}
