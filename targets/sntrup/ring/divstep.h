// The work of one division step on the coefficients. `swap` is a mask.
#ifndef SNTRUP_DIVSTEP_H
#define SNTRUP_DIVSTEP_H

#include "ring.h"

// For i from n - 1 down to 0, with n >= 1 and c256 = 256c mod q:
//     v[i + 1] = swap ? r[i] : v[i]
//     r[i] = (r[i] + c * v[i]) / 256 mod q, by Montgomery's method, which leaves it below 2.2q.
// Returns the sum of the new r[i] * series[n - 1 - i], in two's complement.
uint32_t sntrup_rq_divstep(uint16_t *r, uint16_t *v, const int8_t *series, uint16_t n, uint16_t c,
                           uint16_t c256, uint8_t swap);

// Eight coefficients of R/3, the lowest in bit 0. Where one is zero, its sign means nothing.
struct sntrup_trits {
    uint8_t nonzero;
    uint8_t negative;
};

// (f, g) = (x * (swap ? g : f), g + c * f) on n >= 1 groups, with c given as two masks.
void sntrup_r3_divstep(struct sntrup_trits *f, struct sntrup_trits *g, uint8_t n, uint8_t nonzero,
                       uint8_t negative, uint8_t swap);

#endif
