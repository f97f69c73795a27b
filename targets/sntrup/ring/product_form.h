// EXPERIMENTAL: product-form keys are not standard and have no security analysis.
#ifndef SNTRUP_PRODUCT_FORM_H
#define SNTRUP_PRODUCT_FORM_H

#include "ring.h"

// f = f1 * f2 + f3. Each part has this many coefficients 1, and as many -1.
#define PF_D1 (P == 857 ? 8 : 7)
#define PF_D2 7
#define PF_D3 (P == 857 ? 5 : 4)
#define PF_INDICES (2 * (PF_D1 + PF_D2 + PF_D3))

// a *= f. The indices, each below p, are those of f1's 1s, f1's -1s, and then of f2 and f3 alike.
void sntrup_pf_mul(uint16_t a[P], const uint16_t indices[PF_INDICES]);

// sums[k] = 16q + the sum of window[k - j] over the first d indices j, less that over the next d,
// for k < 4 and 1 <= d <= 16.
void sntrup_pf_sums(uint32_t sums[4], const uint16_t *window, const uint16_t *indices, uint8_t d);

#endif
