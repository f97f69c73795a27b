// NOT FOR USE: each rotation is two loops that meet at the wrap-around, which is secret.
#include "ring.h"

static void add_run(uint16_t *w, const uint16_t *u, uint16_t count) {
    for (; count >= 4; count -= 4, w += 4, u += 4) {
        w[0] += u[0], w[1] += u[1], w[2] += u[2], w[3] += u[3];
    }
    for (; count > 0; count--) *w++ += *u++;
}

static void subtract_run(uint16_t *w, const uint16_t *u, uint16_t count) {
    for (; count >= 4; count -= 4, w += 4, u += 4) {
        w[0] -= u[0], w[1] -= u[1], w[2] -= u[2], w[3] -= u[3];
    }
    for (; count > 0; count--) *w++ -= *u++;
}

void ntru_add_rotation(uint16_t *w, const uint16_t *u, uint16_t position, uint8_t subtract) {
    if (subtract) {
        subtract_run(w + position, u, NTRU_N - position);
        subtract_run(w, u + NTRU_N - position, position);
    } else {
        add_run(w + position, u, NTRU_N - position);
        add_run(w, u + NTRU_N - position, position);
    }
}

void ntru_sparse_product(uint16_t w[NTRU_POLY_WORDS], const uint16_t u[NTRU_POLY_WORDS],
                         const uint16_t *positions, uint16_t count) {
    for (uint16_t i = 0; i < 2 * count; i++) ntru_add_rotation(w, u, positions[i], i >= count);
}
