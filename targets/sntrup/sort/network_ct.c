#include "sort.h"

// Batcher's merge exchange: which pairs are compared depends on n alone.
void sntrup_sort(uint32_t *x, size_t n) {
    if (n < 2) return;
    size_t top = 1;
    while (top < n - top) top *= 2;
    for (size_t run = top; run > 0; run /= 2) {
        sntrup_sort_layer(x, x + run, run, n - run);
        for (size_t far = top; far > run; far /= 2) {
            sntrup_sort_layer(x + run, x + far, run, n - far);
        }
    }
}
