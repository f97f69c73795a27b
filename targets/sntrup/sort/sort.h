#ifndef SNTRUP_SORT_H
#define SNTRUP_SORT_H

#include "../internal/ct.h"

// Smallest first.
void sntrup_sort(uint32_t *x, size_t n);

// One layer of the network: orders low[i] and high[i] for every i < span with (i & run) == 0.
// span is at least 1, and run is a power of two.
void sntrup_sort_layer(uint32_t *low, uint32_t *high, size_t run, size_t span);

#endif
