// NOT FOR USE: leaks through its timing.
#include "sort.h"

void sntrup_sort(uint32_t *x, size_t n) {
    for (size_t i = 1; i < n; i++) {
        uint32_t value = x[i];
        size_t j = i;
        for (; j > 0 && x[j - 1] > value; j--) x[j] = x[j - 1];
        x[j] = value;
    }
}
