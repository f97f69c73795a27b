#ifndef SPIN_H
#define SPIN_H

#include <stdint.h>

// Takes longer for a larger count, under any compiler.
static inline void spin(uint8_t count) {
    for (volatile uint8_t left = count; left;) left = left - 1;
}

#endif
