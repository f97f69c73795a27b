// Multiplication by lookups, which suits a core where a secret address costs no time.
//
// Four neighbouring coefficients of a form a tap. Four of the small b can weigh them in 81 ways,
// and a table holds all 81 sums, so one load stands for four products. A row of the table holds the
// sums of 12 taps (24 in R/3). Each position j of b picks the row for b[j], ..., b[j - 3], and
// entry t of that row belongs to coefficient j + 4t of the product. Walking j in steps of four is
// therefore a filter whose pending sums all fit in registers.
#include "ring.h"

#define ROWS 81
#define RQ_TAPS (LOOKUP_ROW_BYTES / 2)
#define R3_TAPS LOOKUP_ROW_BYTES
// The last taps - 1 steps pick the zero row, and drain the registers.
#define STEPS(taps) ((P + 3) / 4 + (taps)-1)
#define PRODUCT_LENGTH(taps) ((P - 1) / (4 * (taps)) * 4 * (taps) + 4 * STEPS(taps))

// In lookup_avr.S. Row r weighs coefficient u of a tap by 1 minus digit u of r in base 3. These
// fill one tap's column from `first` on, and subtract drops[u] where digit u is the one that rises.
void sntrup_rq_tabulate(uint16_t *column, const uint16_t drops[4], uint16_t first);
void sntrup_r3_tabulate(uint8_t *column, const uint8_t drops[4], uint8_t first);
// These add to every fourth coefficient of the product, and keep only its residue right.
void sntrup_rq_filter(uint16_t *product, const uint8_t *const *rows, uint8_t steps);
void sntrup_r3_filter(uint8_t *product, const uint8_t *const *rows, uint8_t steps);

// The row of position j goes to rows[j % 4 * steps + j / 4].
static void pick_rows(const uint8_t **rows, uint8_t steps, const uint8_t *table,
                      const int8_t b[P]) {
    uint8_t digits[3] = {1, 1, 1};  // of b[j - 1] to b[j - 3]
    size_t j = 0;
    for (uint8_t step = 0; step < steps; step++, rows++) {
        const uint8_t **slot = rows;
        for (uint8_t phase = 0; phase < 4; phase++, j++) {
            uint8_t digit = j < P ? (uint8_t)(1 - b[j]) : 1;
            uint8_t row = digit + 3 * digits[0] + 9 * digits[1] + 27 * digits[2];
            digits[2] = digits[1];
            digits[1] = digits[0];
            digits[0] = digit;
            *slot = table + opaque8(row) * LOOKUP_ROW_BYTES;
            if (phase < 3) slot += steps;
        }
    }
}

void sntrup_rq_mul(uint16_t a[P], const int8_t b[P]) {
    struct {
        uint16_t drops[4];
        uint16_t table[ROWS * RQ_TAPS];
        const uint8_t *rows[4 * STEPS(RQ_TAPS)];
        uint16_t product[PRODUCT_LENGTH(RQ_TAPS)];
    } space;
    pick_rows(space.rows, STEPS(RQ_TAPS), (const uint8_t *)space.table, b);
    memset(space.product, 0, sizeof space.product);
    for (size_t start = 0; start < P; start += 4 * RQ_TAPS) {
        size_t i = start;
        for (uint8_t tap = 0; tap < RQ_TAPS; tap++) {
            uint16_t sum = 0;
            for (uint8_t u = 0; u < 4; u++, i++) {
                uint16_t coefficient = i < P ? a[i] : 0;
                // The digits below u fall from 2 to 0.
                space.drops[u] = sntrup_modq((uint16_t)(coefficient + 2 * (Q - sum)));
                sum = reduce_once(sum + coefficient, Q);
            }
            sntrup_rq_tabulate(space.table + tap, space.drops, sum);
        }
        for (uint8_t phase = 0; phase < 4; phase++) {
            sntrup_rq_filter(space.product + start + phase, space.rows + phase * STEPS(RQ_TAPS),
                             STEPS(RQ_TAPS));
        }
    }
    sntrup_rq_fold(a, space.product);
    wipe(&space, sizeof space);
}

void sntrup_r3_mul(int8_t a[P], const int8_t b[P]) {
    struct {
        uint8_t drops[4];
        uint8_t table[ROWS * R3_TAPS];
        const uint8_t *rows[4 * STEPS(R3_TAPS)];
        uint8_t product[PRODUCT_LENGTH(R3_TAPS)];
    } space;
    pick_rows(space.rows, STEPS(R3_TAPS), space.table, b);
    memset(space.product, 0, sizeof space.product);
    for (size_t start = 0; start < P; start += 4 * R3_TAPS) {
        size_t i = start;
        for (uint8_t tap = 0; tap < R3_TAPS; tap++) {
            uint8_t sum = 0;
            for (uint8_t u = 0; u < 4; u++, i++) {
                uint8_t coefficient = i < P ? (uint8_t)a[i] : 0;
                space.drops[u] = coefficient - 2 * sum;
                sum += coefficient;
            }
            // With 6 added, entries are in 2..10, and 24 of them fit a byte.
            sntrup_r3_tabulate(space.table + tap, space.drops, sum + 6);
        }
        for (uint8_t phase = 0; phase < 4; phase++) {
            sntrup_r3_filter(space.product + start + phase, space.rows + phase * STEPS(R3_TAPS),
                             STEPS(R3_TAPS));
        }
    }
    sntrup_r3_fold(a, space.product);
    wipe(&space, sizeof space);
}
