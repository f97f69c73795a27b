"""How many candidates a fixed-time sampler must examine to run short with chance below 2^-128."""

import numpy as np

SHORTFALL = 2.0**-128


def draws_needed(chances):
    """The fewest draws that fill every slot, when a draw fills slot k with `chances[k]`."""
    chances = np.array(chances)
    filling = np.zeros(len(chances))  # the chance that slot k is the first empty one
    filling[0] = 1
    draws = 0
    # Only sums and products of positive numbers, so doubles stay accurate this far down.
    while filling.sum() >= SHORTFALL:
        filled = filling * chances
        filling *= 1 - chances
        filling[1:] += filled[:-1]
        draws += 1
    return draws


def candidates(n, c, weights):
    """For sparse polynomials of these weights, drawn in turn from c-bit candidates."""
    in_range = (2**c - 2**c % n) / 2**c
    return draws_needed([in_range * (n - used) / n for weight in weights for used in range(weight)])


def mask_bytes(n):
    return draws_needed([243 / 256] * -(-n // 5))
