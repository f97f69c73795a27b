// NOT FOR USE: leaks through its timing. Euclid's algorithm, from the textbook.
#include "ring.h"

struct polynomial {
    int degree;  // -1 for zero; for a cofactor, a bound
    uint16_t c[P + 1];
};

static uint16_t multiply(uint16_t a, uint16_t b, uint16_t m) { return (uint32_t)a * b % m; }

static uint16_t invert_scalar(uint16_t a, uint16_t m) {
    uint16_t inverse = 1;
    for (; a > 1; a = m % a) inverse = multiply(inverse, m - m / a, m);
    return inverse;
}

static void tabulate(uint16_t *multiples, uint16_t count, uint16_t step, uint16_t m) {
    uint16_t value = 0;
    while (count--) {
        *multiples++ = value;
        value += step;
        if (value >= m) value -= m;
    }
}

// Tables of a scalar's multiples spare the inner loop a division.
struct multiples {
    uint16_t low[256];
    uint16_t high[Q / 256 + 1];
};

static void add_multiple(uint16_t *to, const struct polynomial *from,
                         const struct multiples *scalar, uint16_t m) {
    for (const uint16_t *c = from->c, *end = c + from->degree + 1; c < end; c++) {
        if (*c == 0) {
            to++;
            continue;
        }
        uint16_t value = *to + scalar->low[*c % 256] + scalar->high[*c / 256];
        while (value >= m) value -= m;
        *to++ = value;
    }
}

// Keeps f = v * a and g = r * a. Gives 1 / (divisor * a) mod the prime m, if there is one.
static uint8_t euclid(uint16_t out[P], const int8_t a[P], uint16_t divisor, uint16_t m) {
    struct polynomial rows[4];
    struct multiples scalar;
    memset(rows, 0, sizeof rows);
    struct polynomial *f = rows, *v = rows + 1, *g = rows + 2, *r = rows + 3;
    f->degree = P;
    f->c[P] = 1;
    f->c[1] = f->c[0] = m - 1;
    v->degree = g->degree = -1;
    r->c[0] = 1;
    for (int i = 0; i < P; i++) {
        g->c[i] = a[i] < 0 ? m - 1 : (uint16_t)a[i];
        if (a[i]) g->degree = i;
    }

    while (g->degree > 0) {
        uint16_t inverse = invert_scalar(g->c[g->degree], m);
        while (f->degree >= g->degree) {
            int shift = f->degree - g->degree;
            uint16_t factor = multiply(m - f->c[f->degree], inverse, m);
            tabulate(scalar.low, m < 256 ? m : 256, factor, m);
            tabulate(scalar.high, m / 256 + 1, multiply(factor, 256, m), m);
            add_multiple(f->c + shift, g, &scalar, m);
            add_multiple(v->c + shift, r, &scalar, m);
            if (v->degree < r->degree + shift) v->degree = r->degree + shift;
            while (f->degree >= 0 && f->c[f->degree] == 0) f->degree--;
        }
        struct polynomial *other = f;
        f = g;
        g = other;
        other = v;
        v = r;
        r = other;
    }

    uint8_t invertible = g->degree == 0;
    uint16_t scale = invert_scalar(multiply(g->c[0], divisor, m), m);
    for (int i = 0; i < P; i++) out[i] = multiply(r->c[i], scale, m);
    wipe(rows, sizeof rows);
    wipe(&scalar, sizeof scalar);
    return invertible;
}

void sntrup_rq_invert3(uint16_t out[P], const int8_t a[P]) { euclid(out, a, 3, Q); }

uint8_t sntrup_r3_invert(int8_t out[P], const int8_t a[P]) {
    uint16_t residues[P];
    uint8_t invertible = euclid(residues, a, 1, 3);
    for (int i = 0; i < P; i++) out[i] = (int8_t)(residues[i] == 2 ? -1 : (int)residues[i]);
    wipe(residues, sizeof residues);
    return invertible;
}
