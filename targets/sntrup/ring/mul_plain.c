// NOT FOR USE: leaks through its timing.
#include "ring.h"

void sntrup_rq_mul(uint16_t a[P], const int8_t b[P]) {
    int32_t product[2 * P] = {0};
    for (int j = 0; j < P; j++) {
        if (b[j] > 0) {
            for (int i = 0; i < P; i++) product[i + j] += a[i];
        } else if (b[j] < 0) {
            for (int i = 0; i < P; i++) product[i + j] -= a[i];
        }
    }
    for (int i = 0; i < P; i++) {
        int32_t value = (product[i] + product[P + i] + (i > 0 ? product[P + i - 1] : 0)) % Q;
        if (value < 0) value += Q;
        a[i] = (uint16_t)value;
    }
    wipe(product, sizeof product);
}

void sntrup_r3_mul(int8_t a[P], const int8_t b[P]) {
    int16_t product[2 * P] = {0};
    for (int j = 0; j < P; j++) {
        if (b[j] > 0) {
            for (int i = 0; i < P; i++) product[i + j] += a[i];
        } else if (b[j] < 0) {
            for (int i = 0; i < P; i++) product[i + j] -= a[i];
        }
    }
    for (int i = 0; i < P; i++) {
        int value = (product[i] + product[P + i] + (i > 0 ? product[P + i - 1] : 0)) % 3;
        if (value > 1) value -= 3;
        if (value < -1) value += 3;
        a[i] = (int8_t)value;
    }
    wipe(product, sizeof product);
}
