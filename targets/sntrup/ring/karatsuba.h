#ifndef SNTRUP_KARATSUBA_H
#define SNTRUP_KARATSUBA_H

// Four levels of sums leave |b| <= 16 in the base product of R/q. This multiple of q keeps its
// columns positive, and they stay below 2^24.
#define RQ_BASE_BIAS_FACTOR (16 * RQ_BASE)

#ifndef __ASSEMBLER__
#include "ring.h"

// a *= b, with b small.
void sntrup_rq_karatsuba(uint16_t a[P], const int8_t b[P]);
void sntrup_r3_karatsuba(int8_t a[P], const int8_t b[P]);

// Schoolbook products. In R/q each column starts from RQ_BASE_BIAS_FACTOR * q; in R/3 the operands
// are at most 32, so a column fits 16 bits.
void sntrup_rq_base(uint32_t columns[2 * RQ_BASE], const uint16_t a[RQ_BASE],
                    const int8_t b[RQ_BASE]);
void sntrup_r3_base(uint16_t columns[2 * R3_BASE], const uint8_t a[R3_BASE],
                    const uint8_t b[R3_BASE]);
#endif

#endif
